# One folder is one library, made of every .cc and .proto file below it but those in EXCEPT.
function(cubesim_layer folder)
  cmake_parse_arguments(LAYER "" "EXCEPT" "USES" ${ARGN})
  string(REPLACE "/" "_" target "cubesim_${folder}")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cc")
  file(GLOB_RECURSE schemas CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" "${folder}/*.proto")
  if(LAYER_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "/${folder}/${LAYER_EXCEPT}")
  endif()
  add_library(${target} STATIC ${sources})
  target_link_libraries(${target} PUBLIC cubesim_options ${LAYER_USES})
  foreach(schema IN LISTS schemas)
    string(REPLACE ".proto" ".pb" stem "${CUBESIM_GENERATED}/${schema}")
    add_custom_command(
      OUTPUT "${stem}.cc" "${stem}.h"
      COMMAND protobuf::protoc -I "${PROJECT_SOURCE_DIR}" --cpp_out "${CUBESIM_GENERATED}" "${schema}"
      DEPENDS "${schema}")
    target_sources(${target} PRIVATE "${stem}.cc")
    set_source_files_properties("${stem}.cc" PROPERTIES COMPILE_OPTIONS "-w;-O1")
  endforeach()
endfunction()
