# irkit's libLLVM for find_package(LLVM CONFIG). It has LLVM's C API, and none of its C++.

get_filename_component(LLVM_INSTALL_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

set(LLVM_VERSION_MAJOR 22)
set(LLVM_VERSION_MINOR 1)
set(LLVM_VERSION_PATCH 0)
set(LLVM_PACKAGE_VERSION 22.1.0)
set(LLVM_CMAKE_DIR "${CMAKE_CURRENT_LIST_DIR}")
set(LLVM_INCLUDE_DIR "${LLVM_INSTALL_PREFIX}/include")
set(LLVM_INCLUDE_DIRS "${LLVM_INCLUDE_DIR}")
set(LLVM_LIBRARY_DIR "${LLVM_INSTALL_PREFIX}/lib")
set(LLVM_LIBRARY_DIRS "${LLVM_LIBRARY_DIR}")
set(LLVM_TOOLS_BINARY_DIR "${LLVM_INSTALL_PREFIX}/bin")
set(LLVM_DEFINITIONS "")
set(LLVM_AVAILABLE_LIBS LLVM)
set(LLVM_TARGETS_TO_BUILD AArch64 ARM RISCV SystemZ X86)
set(LLVM_LINK_LLVM_DYLIB ON)

if(NOT TARGET LLVM)
  add_library(LLVM SHARED IMPORTED)
  set_target_properties(LLVM PROPERTIES
    IMPORTED_LOCATION "${LLVM_LIBRARY_DIR}/libLLVM.so.22.1"
    IMPORTED_SONAME libLLVM.so.22.1
    INTERFACE_INCLUDE_DIRECTORIES "${LLVM_INCLUDE_DIR}")
endif()

# Every component is in the one library.
function(llvm_map_components_to_libnames result)
  set(${result} LLVM PARENT_SCOPE)
endfunction()

function(llvm_config target)
  target_link_libraries(${target} PRIVATE LLVM)
endfunction()
