# cmake -P Bytes.cmake FROM TO writes a file's bytes as the items of a C++ array. Unlike the assembler's way of including
# a file, this shows ccache what an object depends on; unlike `#embed`, it suits every compiler.
file(READ "${CMAKE_ARGV3}" hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," items "${hex}")
file(WRITE "${CMAKE_ARGV4}" "${items}\n")
