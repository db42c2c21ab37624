# Writes a C file that holds text files as NUL-terminated arrays.
#   cmake -DROOT=dir -DFILES=a|b -DOUTPUT=file.c -P embed.cmake
string(REPLACE "|" ";" FILES "${FILES}")
set(arrays "")
set(entries "")
foreach(path IN LISTS FILES)
  file(READ "${ROOT}/${path}" hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(MAKE_C_IDENTIFIER "${path}" name)
  string(APPEND arrays "static const char ${name}[] = \"${escaped}\";\n")
  string(APPEND entries "  {\"${path}\", ${name}, sizeof ${name} - 1},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"base/embedded.h\"\n${arrays}"
     "const hx_embedded_file hx_embedded_files[] = {\n${entries}  {0},\n};\n")
