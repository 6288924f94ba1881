gatord_library(protocol FOLDERS protocol/src HEADERS protocol/include/gatord/protocol protocol/preload)
target_include_directories(gatord_protocol PUBLIC $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
