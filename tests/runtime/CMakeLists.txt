file(GLOB sources CONFIGURE_DEPENDS *.cpp)
lanewise_test(runtime ${sources})
