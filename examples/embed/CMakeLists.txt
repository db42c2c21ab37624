# Programs that embed Lua and hpxcl. Install hpxcl, then:
#   cmake -S examples/embed -B build/embed -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/embed
cmake_minimum_required(VERSION 3.18)
project(hpxcl_embedding LANGUAGES C)

find_package(hpxcl REQUIRED)
find_package(Lua 5.4 EXACT REQUIRED)
find_package(Threads REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
find_path(CUBLAS_INCLUDE_DIR cublas_v2.h HINTS ENV CUDA_HOME PATHS /usr/local/cuda
          PATH_SUFFIXES include)

function(add_example name)
  add_executable(${name} ${name}.c)
  target_include_directories(${name} SYSTEM PRIVATE ${LUA_INCLUDE_DIR} ${DLPACK_INCLUDE_DIR})
  target_link_libraries(${name} PRIVATE hpxcl::hpxcl ${LUA_LIBRARIES} ${ARGN})
endfunction()

add_example(exchange)
add_example(threads Threads::Threads)

if(CUBLAS_INCLUDE_DIR)
  set(folders ${CUBLAS_INCLUDE_DIR}/../lib64 ${CUBLAS_INCLUDE_DIR}/../lib)
  find_library(CUBLAS_LIBRARY NAMES cublas libcublas.so.13 libcublas.so.12 HINTS ${folders} REQUIRED)
  find_library(CUDART_LIBRARY NAMES cudart libcudart.so.13 libcudart.so.12 HINTS ${folders} REQUIRED)
  add_example(cublas ${CUBLAS_LIBRARY} ${CUDART_LIBRARY})
  target_include_directories(cublas SYSTEM PRIVATE ${CUBLAS_INCLUDE_DIR})
endif()
