/* The release of LLVM whose C API irkit has. */

#ifndef LLVM_CONFIG_H
#define LLVM_CONFIG_H

#define LLVM_VERSION_MAJOR 22
#define LLVM_VERSION_MINOR 1
#define LLVM_VERSION_PATCH 0
#define LLVM_VERSION_STRING "22.1.0"

#define LLVM_ENABLE_THREADS 1
#define LLVM_ON_UNIX 1

/* Defined only by these headers, for code that needs to tell the two libraries apart. */
#define LLVM_IS_IRKIT 1

#endif
