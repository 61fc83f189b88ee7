# The files of one subfolder are compiled as one unit. Most of a file's time goes into the headers that it shares
# with its neighbours, and a core's parts can then inline each other. So names that are local to a file must differ
# within its folder. A file with compile options of its own stays apart, and so does one for Highway's targets.
function(cubesim_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    get_filename_component(folder "${source}" DIRECTORY)
    get_filename_component(group "${folder}" NAME)
    file(STRINGS "${source}" for_each_target REGEX "define HWY_TARGET_INCLUDE")
    if(NOT for_each_target)
      set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${group}")
    endif()
  endforeach()
endfunction()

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
  cubesim_compile_by_folder(${target} ${sources})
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
