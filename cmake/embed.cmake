# Builds text files into a target, as a function that returns their contents by file stem.
function(cubesim_embed target function header)
  set(entries "")
  foreach(path IN LISTS ARGN)
    file(READ "${path}" contents)
    get_filename_component(stem "${path}" NAME_WE)
    string(APPEND entries "    {\"${stem}\", R\"embedded(${contents})embedded\"},\n")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${function}.cc")
  file(WRITE "${source}.new"
    "#include \"${header}\"\n"
    "const std::map<std::string, std::string_view>& cubesim::${function}() {\n"
    "  static const std::map<std::string, std::string_view> files = {\n${entries}  };\n"
    "  return files;\n}\n")
  file(COPY_FILE "${source}.new" "${source}" ONLY_IF_DIFFERENT)
  target_sources(${target} PRIVATE "${source}")
endfunction()
