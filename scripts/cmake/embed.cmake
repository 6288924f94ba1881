# Run by gatord_embed: defines a string_view for each file, named after it.

set(source "#include \"${HEADER}\"\n\nnamespace ${NAMESPACE} {\n")
foreach(file IN LISTS FILES)
  get_filename_component(name "${file}" NAME)
  string(MAKE_C_IDENTIFIER "${name}" name)
  file(READ "${file}" content HEX)
  file(SIZE "${file}" size)
  string(REGEX REPLACE "(..)" "\\\\x\\1" content "${content}")
  string(APPEND source "const std::string_view ${name}{\"${content}\", ${size}};\n")
endforeach()
file(WRITE "${OUTPUT}" "${source}}\n")
