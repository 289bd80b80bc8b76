//! The processors and extensions of RISC-V. A processor lists only those that change the code, that are refused, or that
//! an object names.

use super::catalog::Tables;

pub(super) const TABLES: Tables = Tables {
    followed: "a c d f m zaamo zalrsc zba zbb zca zcd zmmul unaligned-scalar-mem",
    unused: "
        64bit b experimental experimental-rvm23u32 experimental-smpmpmt experimental-svukte experimental-xrivosvisni
        experimental-xrivosvizip experimental-xsfmclic experimental-xsfsclic experimental-zibi experimental-zvbc32e
        experimental-zvfbfa experimental-zvfofp8min experimental-zvkgs experimental-zvqdotq h i q rva20s64 rva20u64
        rva22s64 rva22u64 rva23s64 rva23u64 rvb23s64 rvb23u64 rvi20u32 rvi20u64 sdext sdtrig sha shcounterenw shgatpa
        shlcofideleg shtvala shvsatpa shvstvala shvstvecd smaia smcdeleg smcntrpmf smcsrind smctr smdbltrp smepmp smmpm
        smnpm smrnmi smstateen ssaia ssccfg ssccptr sscofpmf sscounterenw sscsrind ssctr ssdbltrp ssnpm sspm ssqosid
        ssstateen ssstrict sstc sstvala sstvecd ssu64xl supm svade svadu svbare svinval svnapot svpbmt svvptc
        xandesbfhcvt xandesperf xandesvbfhcvt xandesvdot xandesvpackfph xandesvsinth xandesvsintload xcvalu xcvbi
        xcvbitmanip xcvelw xcvmac xcvmem xcvsimd xmipscbop xmipscmov xmipsexectl xmipslsp xqccmp xqci xqcia xqciac
        xqcibi xqcibm xqcicli xqcicm xqcics xqcicsr xqciint xqciio xqcilb xqcili xqcilia xqcilo xqcilsm xqcisim xqcisls
        xqcisync xsfcease xsfmm128t xsfmm16t xsfmm32a16f xsfmm32a32f xsfmm32a8f xsfmm32a8i xsfmm32t xsfmm64a64f
        xsfmm64t xsfmmbase xsfvcp xsfvfbfexp16e xsfvfexp16e xsfvfexp32e xsfvfexpa xsfvfexpa64e xsfvfnrclipxfqf
        xsfvfwmaccqqq xsfvqmaccdod xsfvqmaccqoq xsifivecdiscarddlone xsifivecflushdlone xsmtvdot xtheadba xtheadbb
        xtheadbs xtheadcmo xtheadcondmov xtheadfmemidx xtheadmac xtheadmemidx xtheadmempair xtheadsync xtheadvdot
        xventanacondops xwchc za128rs za64rs zabha zacas zalasr zama16b zawrs zbc zbkb zbkc zbkx zbs zcb zce zcf zclsd
        zcmop zcmp zcmt zfa zfbfmin zfh zfhmin zic64b zicbom zicbop zicboz ziccamoa ziccamoc ziccif zicclsm ziccrse
        zicntr zicond zicsr zifencei zihintntl zihintpause zihpm zilsd zilsd-4byte-align zimop zk zkn zknd zkne zknh
        zkr zks zksed zksh zkt ztso zvbb zvbc zvfbfmin zvfbfwma zvfh zvfhmin zvkb zvkg zvkn zvknc zvkned zvkng zvknha
        zvknhb zvks zvksc zvksed zvksg zvksh zvkt zvl1024b zvl128b zvl16384b zvl2048b zvl256b zvl32768b zvl32b zvl4096b
        zvl512b zvl64b zvl65536b zvl8192b",
    tunings: "
        add-load-fusion addi-load-fusion andes45 auipc-addi-fusion auipc-load-fusion bfext-fusion
        conditional-cmv-fusion disable-latency-sched-heuristic disable-misched-load-clustering
        disable-misched-store-clustering disable-postmisched-load-clustering disable-postmisched-store-clustering
        dlen-factor-2 enable-vsetvli-sched-heuristic exact-asm ld-add-fusion log-vrgather lui-addi-fusion
        lui-load-fusion mips-p8700 no-default-unroll no-sink-splat-operands no-trailing-seq-cst-fence
        optimized-nf2-segment-load-store optimized-nf3-segment-load-store optimized-nf4-segment-load-store
        optimized-nf5-segment-load-store optimized-nf6-segment-load-store optimized-nf7-segment-load-store
        optimized-nf8-segment-load-store optimized-zero-stride-load permissive-zalrsc predictable-select-expensive
        prefer-vsetvli-over-read-vlenb prefer-w-inst relax save-restore shifted-zextw-fusion short-forward-branch-ialu
        short-forward-branch-iload short-forward-branch-iminmax short-forward-branch-imul shxadd-load-fusion sifive7
        single-element-vec-fp64 unaligned-vector-mem use-postra-scheduler ventana-veyron vl-dependent-latency
        vxrm-pipeline-flush zexth-fusion zextw-fusion",
    refused: "
        32bit e experimental-p experimental-zicfilp experimental-zicfiss forced-atomics reserve-x1 reserve-x10
        reserve-x11 reserve-x12 reserve-x13 reserve-x14 reserve-x15 reserve-x16 reserve-x17 reserve-x18 reserve-x19
        reserve-x2 reserve-x20 reserve-x21 reserve-x22 reserve-x23 reserve-x24 reserve-x25 reserve-x26 reserve-x27
        reserve-x28 reserve-x29 reserve-x3 reserve-x30 reserve-x31 reserve-x4 reserve-x5 reserve-x6 reserve-x7
        reserve-x8 reserve-x9 tagged-globals v zdinx zfinx zhinx zhinxmin zve32f zve32x zve64d zve64f zve64x",
    former: "experimental-zbproposedc fast-unaligned-access no-optimized-zero-stride-load no-rvc-hints short-forward-branch-opt",
    implications: "
        m: zmmul
        a: zaamo zalrsc
        f: zicsr
        d zfa zfbfmin zfhmin: f
        q: d
        zfh: zfhmin
        c zcb zcmop zcmp zcmt: zca
        zcd: zca d
        b: zba zbb zbs
        zve32x: zicsr
        zve32f: zve32x f
        zve64x: zve32x
        zve64f: zve64x zve32f
        zve64d: zve64f d
        v: zve64d
        rva20u64: m a d c
        rva20s64: rva20u64 zifencei
        rva22u64: rva20u64 b zicbom zicbop zicboz zihintpause zfhmin
        rva22s64: rva22u64 zifencei
        rvb23u64: rva20u64 b zicbom zicbop zicboz zihintpause zicond zfa
        rvb23s64: rvb23u64 zifencei
        rva23u64: rva22u64 rvb23u64 v
        rva23s64: rva23u64 zifencei",
    processors: "
        generic generic-rv64 generic-ooo rocket sifive-7-series andes-45-series:
        rocket-rv64: zicsr zifencei
        sifive-s21 sifive-s51 syntacore-scr3-rv64: <rocket-rv64 m a c
        sifive-s54 sifive-u54 sifive-u74 syntacore-scr4-rv64 syntacore-scr5-rv64: <sifive-s21 d
        andes-ax25 andes-ax45 andes-nx45: <sifive-u54
        sifive-s76: <sifive-u54 zihintpause
        sifive-p550 mips-p8700: <sifive-u54 zba zbb
        sifive-p450: rva22s64 unaligned-scalar-mem
        xiangshan-nanhu: <sifive-u54 b zbc zicbom zicboz
        veyron-v1: <xiangshan-nanhu zicbop zihintpause
        andes-ax45mpv sifive-x280 sifive-x390 syntacore-scr7: <sifive-u54 v
        sifive-p470 sifive-p670 spacemit-x60: rva22s64 v
        sifive-p870 tt-ascalon-d8 xiangshan-kunminghu: rva23s64",
    refused_processors: "
        andes-a25 andes-a45 andes-n45 generic-rv32 rocket-rv32 rp2350-hazard3 sifive-e20 sifive-e21 sifive-e24
        sifive-e31 sifive-e34 sifive-e76 syntacore-scr1-base syntacore-scr1-max syntacore-scr3-rv32 syntacore-scr4-rv32
        syntacore-scr5-rv32",
};
