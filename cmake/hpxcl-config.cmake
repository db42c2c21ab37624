# Defines hpxcl::hpxcl. It brings Lua's headers; the program links the Lua that it embeds.
include(CMakeFindDependencyMacro)
find_dependency(Lua 5.4)

include(${CMAKE_CURRENT_LIST_DIR}/hpxcl-targets.cmake)
set_property(TARGET hpxcl::hpxcl APPEND PROPERTY INTERFACE_INCLUDE_DIRECTORIES ${LUA_INCLUDE_DIR})
