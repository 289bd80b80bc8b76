// Prints the results of wide instructions. With -DCALLEE it is only the functions that take and give long vectors.
#include <immintrin.h>
#include <stdio.h>
#include <string.h>

__m256 tenth(__m256 a, __m256 b, __m256 c, __m256 d, __m256 e, __m256 f, __m256 g, __m256 h, int n, __m256 i, __m512 j);
__m512i longest(__m512i a, double x, __m128i b);
__attribute__((ms_abi)) int keeps_halves(int n);

#ifdef CALLEE
__m256 tenth(__m256 a, __m256 b, __m256 c, __m256 d, __m256 e, __m256 f, __m256 g, __m256 h, int n, __m256 i, __m512 j) {
  return a + b * c - d + e * f - g + h * (float)n + i * _mm512_extractf32x8_ps(j, 1);
}
__m512i longest(__m512i a, double x, __m128i b) { return a * (long long)x + _mm512_broadcast_i32x4(b); }
__attribute__((ms_abi)) int keeps_halves(int n) {
  _mm256_zeroupper();
  return n + 1;
}
#else
static _Alignas(64) int ints[256];
static _Alignas(64) float floats[256];
static _Alignas(64) char out[512];
static volatile int zero;

__attribute__((noinline)) static void show(int line, const void *bytes, int count) {
  printf("%d ", line);
  for (int at = 0; at < count; at++) printf("%02x", ((const unsigned char *)bytes)[at]);
  puts("");
}
#define SHOW(...) do { __auto_type value = (__VA_ARGS__); show(__LINE__, &value, sizeof value); } while (0)
#define STORES(...) do { memset(out, 7, sizeof out); __VA_ARGS__; show(__LINE__, out, sizeof out); } while (0)

int main(void) {
  setvbuf(stdout, 0, _IOLBF, 0);
  for (int at = 0; at < 256; at++) ints[at] = (at * 2654435761u) ^ zero, floats[at] = (at * 37 % 101 - 50 + zero) / 4.0f;
  __m512i z = *(__m512i *)ints, zi = *(__m512i *)(ints + 16) >> 9 & _mm512_set1_epi32(31), zq = _mm512_srli_epi64(z, 59);
  __m256i y = *(__m256i *)(ints + 32), yi = _mm512_castsi512_si256(zi), yq = _mm512_castsi512_si256(zq);
  __m128i x = *(__m128i *)(ints + 40), xi = _mm512_castsi512_si128(zi), xq = _mm512_castsi512_si128(zq);
  __m512 zf = *(__m512 *)floats;
  __m256 f = *(__m256 *)(floats + 16), g = *(__m256 *)(floats + 24);
  __m128 s = *(__m128 *)(floats + 32), t = *(__m128 *)(floats + 36);
  unsigned long k = 0x9d3c5a71e6b2f498 + zero;

  SHOW(_mm256_i32gather_epi32(ints, yi, 4));
  SHOW(_mm256_mask_i32gather_ps(f, floats, yi, g, 8));
  SHOW(_mm256_mask_i32gather_epi32(yi, ints, yi, yi << 27, 2));
  SHOW(_mm256_mask_i64gather_epi32(x, ints, yq, x, 1));
  SHOW(_mm_mask_i64gather_epi32(x, ints, xq, x, 4));
  SHOW(_mm256_mask_i32gather_epi64(y, (long long *)ints, xi, y, 8));
  SHOW(_mm_i32gather_pd((double *)ints, xi, 8));
  SHOW(_mm512_mask_i32gather_epi32(z, k, zi, ints, 4));
  SHOW(_mm512_i64gather_ps(zq, floats, 4));
  SHOW(_mm512_mask_i32gather_epi64(z, k, yi, ints, 8));
  SHOW(_mm_mmask_i64gather_epi32(x, k >> 3, xq, ints, 4));
  SHOW(_mm256_mmask_i32gather_ps(f, k, yi, floats, 4));
  STORES(_mm512_mask_i32scatter_epi32(out, k, zi, z, 4));
  STORES(_mm512_i64scatter_epi32(out, zq, y, 8));
  STORES(_mm256_mask_i32scatter_epi64(out, k, xi, y, 8));
  STORES(_mm_i64scatter_ps(out, xq, s, 4));
  SHOW(_mm256_maskload_ps(floats + 1, y));
  SHOW(_mm_maskload_epi64((long long *)ints, x));
  STORES(_mm256_maskstore_epi32((int *)out, y, yi));
  STORES(_mm_maskstore_pd((double *)out, x, (__m128d)s));
  STORES(_mm_maskmoveu_si128(xi, x, out + 3));
  SHOW(_mm512_maskz_loadu_epi8(k, (char *)ints + 1));
  SHOW(_mm_mask_loadu_epi16(x, k, ints + 3));
  SHOW(_mm256_mask_expandloadu_epi32(y, k, ints));
  STORES(_mm512_mask_storeu_epi16(out + 2, k, z));
  STORES(_mm512_mask_compressstoreu_epi32(out, k, z));
  STORES(_mm512_mask_cvtsepi32_storeu_epi8(out, k, z >> 22));
  STORES(_mm256_mask_cvtepi64_storeu_epi16(out, 0xff, y));
  SHOW(_mm256_lddqu_si256((__m256i *)(ints + 1)));

  SHOW(_mm_comilt_ss(s, t) + 2 * _mm_ucomige_ss(s, t) + 4 * _mm_comineq_ss(s, s / (s - s) * 0));
  SHOW(_mm256_testnzc_ps(f, g) + 2 * _mm256_testz_si256(y, ~y));
  SHOW(_ktestz_mask16_u8(k, ~k) + 2 * _ktestc_mask64_u8(k, k >> 1));
  SHOW(_kadd_mask32(k, k >> 7));
  SHOW(_mm_cmpestri(xi, 9, x & xi, 14, 0) + 32 * _mm_cmpistrc(x, xi, 4));
  SHOW(_mm_cmpestrm(xi, 5, xi >> 1, 16, 0x40));
  SHOW(_mm_comi_round_ss(s, t, _CMP_GT_OQ, _MM_FROUND_NO_EXC));
  SHOW(_mm512_mask_div_round_ps(zf, k, zf, _mm512_set1_ps(3), _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC));
  SHOW(_mm512_cvt_roundepu32_ps(z, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC));
  SHOW(_mm512_mask_getmant_ps(zf, k, zf + 1, _MM_MANT_NORM_p5_2, _MM_MANT_SIGN_zero));
  SHOW(_mm512_mask_ternarylogic_epi32(z, k, zi, zq, 0xca));
  SHOW(_mm256_cvtph_ps(_mm256_cvtps_ph(f / 7, 1)));
  SHOW((float)((_Float16)s[1] / (_Float16)t[2]));

  // The optimizer has rules for these.
  SHOW(_mm256_shuffle_epi8(y, _mm256_set_epi64x(0x8001020304050607, 0x1f2e3d4c5b6a7988, 0x0f0f0f0f, -256)));
  SHOW(_mm256_permutevar8x32_epi32(y, _mm256_set_epi32(9, 0, 7, 7, 3, -2, 1, 4)));
  SHOW(_mm256_permutevar_pd((__m256d)y, _mm256_set_epi64x(1, 2, 0, 3)));
  SHOW(_mm512_permutex2var_epi64(z, _mm512_set_epi64(15, 0, 24, 7, 3, 9, 1, 4), zi));
  SHOW(_mm256_srai_epi16(y, 19) ^ _mm256_slli_epi32(y, 32) ^ _mm256_srl_epi64(y, _mm_set_epi64x(1, 5)));
  SHOW(_mm256_sllv_epi32(y, _mm256_set_epi32(0, 1, 2, 3, 4, 5, 6, 31)) ^ _mm256_srlv_epi32(y, _mm256_set1_epi32(40)));
  SHOW(_mm256_blendv_ps(f, g, (__m256)y));
  SHOW(_mm256_movemask_pd((__m256d)y) + _mm256_movemask_epi8(y));

  SHOW(tenth(f, g, f + 1, g + 2, f * 2, g * 3, -f, -g, 5, f - g, zf));
  SHOW(longest(z, 3.5, x) + z);
  __m256 kept = f * g;
  __asm__ volatile("" : "+x"(kept));
  SHOW(keeps_halves(2) + kept[7]);

  __m512i sum;
  __asm__("kmovw %k3, %%k2; vpaddd %2%{1to16%}, %1, %0 %{%%k2%} %{z%}; vaddps %{rz-sae%}, %0, %0, %%zmm17; vpxord %%zmm17, %1, %0"
          : "=&v"(sum) : "v"(zi), "m"(ints[5]), "r"(k) : "k2", "xmm17");
  SHOW(sum);
  __asm__("vpermq $27, %1, %0" : "=x"(y) : "x"(y));
  SHOW(y);
  __mmask16 less;
  __asm__("vpcmpltd %2, %1, %0" : "=k"(less) : "v"(z), "v"(zi));
  SHOW(less);
  puts("done");
}
#endif
