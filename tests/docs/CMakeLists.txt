lanewise_test(docs examples_test.cpp)
foreach(page aggregates.md numeric.md tutorials/cpp.md tutorials/from-cuda-and-wgpu.md)
  lanewise_examples(test_docs ${page})
endforeach()
