# Run by gatord_embed: defines a function that gives the files' contents by their names.

set(source "#include \"${HEADER}\"\n\nconst std::map<std::string_view, std::string_view>& ${FUNCTION}() {\n")
string(APPEND source "static const std::map<std::string_view, std::string_view> files{\n")
foreach(file IN LISTS FILES)
  get_filename_component(name "${file}" NAME)
  file(READ "${file}" content HEX)
  file(SIZE "${file}" size)
  string(REGEX REPLACE "(..)" "\\\\x\\1" content "${content}")
  string(APPEND source "{\"${name}\", {\"${content}\", ${size}}},\n")
endforeach()
file(WRITE "${OUTPUT}" "${source}};\nreturn files;\n}\n")
