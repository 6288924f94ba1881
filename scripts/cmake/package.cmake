# Install rules, the CMake package and the Debian package.

include(CMakePackageConfigHelpers)
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/GatordMock)

install(TARGETS gatord-mock gatord-sim)
install(TARGETS gatord_agent gatord_agent_static gatord_mock gatord_live gatord_preloading gatord_verdict gatord_ledger gatord_script gatord_recording gatord_ingest
  gatord_model gatord_transport gatord_support gatord_protocol EXPORT GatordMock)
install(TARGETS gatord-preload gatord_redirect EXPORT GatordMock DESTINATION lib/gatord-mock)
install(TARGETS gatord-clock DESTINATION lib/gatord-mock)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/gatord-mock/bin DESTINATION lib/gatord-mock)
install(DIRECTORY client-sim/agent/include/ protocol/include/ server/include/ TYPE INCLUDE)
install(EXPORT GatordMock NAMESPACE gatord:: FILE GatordMockTargets.cmake DESTINATION ${config_dir})
write_basic_package_version_file(GatordMockConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES scripts/cmake/GatordMockConfig.cmake ${PROJECT_BINARY_DIR}/GatordMockConfigVersion.cmake DESTINATION ${config_dir})

# The prefix is found from the file's own place, since `cmake --install --prefix` can change it.
file(RELATIVE_PATH to_includes ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(scripts/cmake/gatord-agent.pc.in gatord-agent.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gatord-agent.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# pytest finds a plugin through the metadata of its package.
set(python_dir lib/python3/dist-packages)
set(python_metadata ${PROJECT_BINARY_DIR}/python/gatord_mock-${PROJECT_VERSION}.dist-info)
file(WRITE ${python_metadata}/METADATA "Metadata-Version: 2.1\nName: gatord-mock\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${python_metadata}/entry_points.txt "[pytest11]\ngatord_mock = gatord_mock.plugin\n")
install(DIRECTORY server/python/gatord_mock ${python_metadata} DESTINATION ${python_dir} PATTERN __pycache__ EXCLUDE)

install(DIRECTORY configs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/gatord-mock PATTERN *.service EXCLUDE)

# The manual links to the configurations and the examples.
set(doc_dir ${CMAKE_INSTALL_DATADIR}/doc/gatord-mock)
install(FILES README.md CHANGELOG.md DESTINATION ${doc_dir})
string(TIMESTAMP today "%a, %d %b %Y 00:00:00 +0000" UTC)
configure_file(scripts/cmake/changelog.in changelog @ONLY)
file(ARCHIVE_CREATE OUTPUT ${PROJECT_BINARY_DIR}/changelog.gz PATHS ${PROJECT_BINARY_DIR}/changelog FORMAT raw
  COMPRESSION GZip COMPRESSION_LEVEL 9)
install(FILES ${PROJECT_BINARY_DIR}/changelog.gz DESTINATION ${doc_dir})
install(DIRECTORY docs configs DESTINATION ${doc_dir} PATTERN man EXCLUDE)
install(DIRECTORY tests/example DESTINATION ${doc_dir}/tests PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs/man/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

function(install_notice library package)
  file(GLOB found /usr/share/doc/${package}/copyright)
  if(found)
    list(GET found -1 notice)
    file(REAL_PATH ${notice} notice)
    install(FILES ${notice} DESTINATION ${doc_dir}/notices RENAME ${library}.txt)
  else()
    install(CODE "message(WARNING \"The notice of ${library} was not found; see docs/notices.md\")")
  endif()
endfunction()
install_notice(Boost libboost[0-9]*-dev)
install_notice(CLI11 libcli11-dev)
install_notice(dygraphs libjs-dygraphs)
install_notice(fmt libfmt-dev)
install_notice(protozero libprotozero-dev)
install_notice(pugixml libpugixml-dev)
install_notice(spdlog libspdlog-dev)
install_notice(toml++ libtomlplusplus-dev)
install_notice(libstdc++ libstdc++6)

# The unit names the program without a path, so it needs no rewriting for /usr or /usr/local.
install(FILES configs/gatord-mock.service DESTINATION lib/systemd/system)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME gatord-mock)
set(CPACK_PACKAGE_CONTACT "The gatord-mock maintainers")
set(CPACK_PACKAGE_DESCRIPTION "Ingests the counters and timelines of Arm NN and similar SDKs without loss,\nand gives a verdict for tests.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# CPack can make this file, but then warns of each library that is only preloaded.
get_target_property(agent_abi gatord_agent SOVERSION)
file(WRITE ${PROJECT_BINARY_DIR}/deb/shlibs "libgatord-agent ${agent_abi} gatord-mock (>= ${PROJECT_VERSION})\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/deb/shlibs)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libfmt-dev) # For linking gatord::mock.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libgmock-dev, pkgconf, python3-pytest")
include(CPack)
