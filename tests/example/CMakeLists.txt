cmake_minimum_required(VERSION 3.25)
project(ClassifierTests CXX)

if(GATORD_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(GatordMock GIT_REPOSITORY ${GATORD_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(GatordMock)
else()
  find_package(GatordMock REQUIRED)
endif()
find_package(GTest REQUIRED)

add_executable(classifier_test classifier_test.cpp classifier.cpp)
target_link_libraries(classifier_test PRIVATE gatord::mock GTest::gmock_main armnn)

enable_testing()
include(GoogleTest)
gtest_discover_tests(classifier_test)
