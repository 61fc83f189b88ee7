find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(_core NO_EXTRAS module.cc)
target_link_libraries(_core PRIVATE cubesim_cli)
set_target_properties(_core PROPERTIES
  INSTALL_RPATH_USE_LINK_PATH ON LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/cubesim")
install(TARGETS _core DESTINATION cubesim COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY ../kernel_headers DESTINATION cubesim COMPONENT python EXCLUDE_FROM_ALL)

# With links to the sources beside the module, the build folder holds the whole package.
file(GLOB sources CONFIGURE_DEPENDS cubesim/*.py)
file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/cubesim")
foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME)
  file(CREATE_LINK "${source}" "${CMAKE_CURRENT_BINARY_DIR}/cubesim/${name}" SYMBOLIC)
endforeach()
