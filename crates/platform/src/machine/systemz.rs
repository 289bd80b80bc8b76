//! The processors and facilities of SystemZ.

use super::catalog::Tables;

pub(super) const TABLES: Tables = Tables {
    followed: "
        backchain distinct-ops fast-serialization fp-extension interlocked-access1 load-store-on-cond
        load-store-on-cond-2 population-count soft-float unaligned-symbols vector vector-enhancements-1",
    unused: "
        bear-enhancement concurrent-functions deflate-conversion dfp-packed-conversion dfp-zoned-conversion
        enhanced-dat-2 enhanced-sort execution-hint guarded-storage high-word insert-reference-bits-multiple
        load-and-trap load-and-zero-rightmost-byte message-security-assist-extension12
        message-security-assist-extension3 message-security-assist-extension4 message-security-assist-extension5
        message-security-assist-extension7 message-security-assist-extension8 message-security-assist-extension9
        miscellaneous-extensions miscellaneous-extensions-2 miscellaneous-extensions-3 miscellaneous-extensions-4
        nnp-assist processor-activity-instrumentation processor-assist reset-dat-protection
        reset-reference-bits-multiple test-pending-external-interruption transactional-execution vector-enhancements-2
        vector-enhancements-3 vector-packed-decimal vector-packed-decimal-enhancement
        vector-packed-decimal-enhancement-2 vector-packed-decimal-enhancement-3",
    tunings: "",
    refused: "",
    former: "",
    implications: "",
    processors: "
        generic z10 arch8:
        z196 arch9: distinct-ops fast-serialization fp-extension high-word interlocked-access1 load-store-on-cond population-count message-security-assist-extension3 message-security-assist-extension4 reset-reference-bits-multiple
        zEC12 arch10: <z196 dfp-zoned-conversion enhanced-dat-2 execution-hint load-and-trap miscellaneous-extensions processor-assist transactional-execution
        z13 arch11: <zEC12 dfp-packed-conversion load-and-zero-rightmost-byte load-store-on-cond-2 message-security-assist-extension5 vector
        z14 arch12: <z13 guarded-storage insert-reference-bits-multiple message-security-assist-extension7 message-security-assist-extension8 miscellaneous-extensions-2 test-pending-external-interruption vector-enhancements-1 vector-packed-decimal
        z15 arch13: <z14 deflate-conversion enhanced-sort message-security-assist-extension9 miscellaneous-extensions-3 vector-enhancements-2 vector-packed-decimal-enhancement
        z16 arch14: <z15 bear-enhancement nnp-assist processor-activity-instrumentation reset-dat-protection vector-packed-decimal-enhancement-2
        z17 arch15: <z16 concurrent-functions message-security-assist-extension12 miscellaneous-extensions-4 vector-enhancements-3 vector-packed-decimal-enhancement-3",
    refused_processors: "",
};
