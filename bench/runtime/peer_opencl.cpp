// PoCL, on an in-order queue.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include "jobs.hpp"

namespace {

void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("OpenCL gives error " + std::to_string(status));
}

class OpenCl final : public bench::Contender {
 public:
  explicit OpenCl(const std::string& /*device*/) {
    cl_platform_id platform = nullptr;
    cl_device_id device = nullptr;
    check(clGetPlatformIDs(1, &platform, nullptr));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr));
    context_ = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    queue_ = clCreateCommandQueueWithProperties(context_, device, nullptr, nullptr);
    bench::Words zeros(bench::kCompiledThreads);
    for (cl_mem* buffer : {&counter_, &multiples_}) {
      *buffer = clCreateBuffer(context_, CL_MEM_COPY_HOST_PTR, zeros.size() * kWord, zeros.data(), nullptr);
    }
    large_ = clCreateBuffer(context_, 0, bench::kTransferWords * kWord, nullptr, nullptr);
  }

  void launch(std::uint32_t times) override {
    if (!count_) count_ = compile("kernel void run(global uint* counter) { *counter += 1; }", counter_);
    for (; times != 0; --times) enqueue(count_, 1, 1);
  }

  std::uint32_t read_counter() override { return read(counter_, 0); }

  void upload(const bench::Words& from) override {
    check(clEnqueueWriteBuffer(queue_, large_, CL_TRUE, 0, from.size() * kWord, from.data(), 0, nullptr, nullptr));
  }

  void download(bench::Words& to) override {
    check(clEnqueueReadBuffer(queue_, large_, CL_TRUE, 0, to.size() * kWord, to.data(), 0, nullptr, nullptr));
  }

  std::uint32_t compile_and_run(std::uint32_t salt) override {
    const std::string source =
        "kernel void run(global uint* x) { uint i = get_global_id(0); x[i] = i * " + std::to_string(salt) + "u; }";
    enqueue(compile(source.c_str(), multiples_), bench::kCompiledThreads, 256);
    return read(multiples_, bench::kCompiledThreads - 1);
  }

 private:
  static constexpr std::size_t kWord = sizeof(std::uint32_t);

  cl_kernel compile(const char* source, cl_mem argument) const {
    cl_program program = clCreateProgramWithSource(context_, 1, &source, nullptr, nullptr);
    check(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr));
    cl_kernel kernel = clCreateKernel(program, "run", nullptr);
    check(clSetKernelArg(kernel, 0, sizeof argument, &argument));
    return kernel;
  }

  void enqueue(cl_kernel kernel, std::size_t threads, std::size_t block) const {
    check(clEnqueueNDRangeKernel(queue_, kernel, 1, nullptr, &threads, &block, 0, nullptr, nullptr));
  }

  std::uint32_t read(cl_mem buffer, std::size_t index) const {
    std::uint32_t value = 0;
    check(clEnqueueReadBuffer(queue_, buffer, CL_TRUE, index * kWord, kWord, &value, 0, nullptr, nullptr));
    return value;
  }

  cl_context context_;
  cl_command_queue queue_;
  cl_mem counter_;
  cl_mem multiples_;
  cl_mem large_;
  cl_kernel count_ = nullptr;
};

}  // namespace

int main(int argc, char** argv) { return bench::serve<OpenCl>(argc, argv); }
