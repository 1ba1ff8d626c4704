// wgpu through its C interface, which its Python package brings along. Python's own cost would flatter Lanewise.
#include <wgpu.h>

#include <cstring>

#include "jobs.hpp"

namespace {

constexpr const char* kCount = R"(
  @group(0) @binding(0) var<storage, read_write> counter: u32;
  @compute @workgroup_size(1) fn main() { counter += 1; })";
constexpr std::size_t kLargeBytes = bench::kTransferWords * sizeof(std::uint32_t);

WGPUDevice open_vulkan_gpu() {
  WGPUInstance instance = wgpuCreateInstance(nullptr);
  std::vector<WGPUAdapter> adapters(wgpuInstanceEnumerateAdapters(instance, nullptr, nullptr));
  wgpuInstanceEnumerateAdapters(instance, nullptr, adapters.data());
  const auto adapter = std::ranges::find_if(adapters, [&](WGPUAdapter each) {
    WGPUAdapterInfo info{};
    wgpuAdapterGetInfo(each, &info);
    return info.backendType == WGPUBackendType_Vulkan && info.adapterType != WGPUAdapterType_CPU;
  });
  bench::require(adapter != adapters.end(), "wgpu finds no Vulkan GPU");
  WGPUDevice device = nullptr;
  const auto keep = [](WGPURequestDeviceStatus, WGPUDevice made, WGPUStringView, void* place, void*) {
    *static_cast<WGPUDevice*>(place) = made;
  };
  wgpuAdapterRequestDevice(*adapter, nullptr, {nullptr, WGPUCallbackMode_AllowSpontaneous, keep, &device});
  bench::require(device != nullptr, "wgpu cannot open the device");
  return device;
}

class Wgpu final : public bench::Contender {
 public:
  explicit Wgpu(const std::string& /*device*/) : device_(open_vulkan_gpu()) {
    WGPUShaderSourceWGSL code{{nullptr, WGPUSType_ShaderSourceWGSL}, {kCount, WGPU_STRLEN}};
    const WGPUShaderModuleDescriptor module{&code.chain};
    const WGPUComputePipelineDescriptor pipeline{
        .compute = {.module = wgpuDeviceCreateShaderModule(device_, &module), .entryPoint = {"main", WGPU_STRLEN}}};
    pipeline_ = wgpuDeviceCreateComputePipeline(device_, &pipeline);
    const WGPUBindGroupEntry entry{.buffer = counter_, .size = sizeof(std::uint32_t)};
    const WGPUBindGroupDescriptor group{
        .layout = wgpuComputePipelineGetBindGroupLayout(pipeline_, 0), .entryCount = 1, .entries = &entry};
    group_ = wgpuDeviceCreateBindGroup(device_, &group);
  }

  /// The next read submits these with its own copy.
  void launch(std::uint32_t times) override {
    WGPUComputePassEncoder pass = wgpuCommandEncoderBeginComputePass(encoder_, nullptr);
    wgpuComputePassEncoderSetPipeline(pass, pipeline_);
    wgpuComputePassEncoderSetBindGroup(pass, 0, group_, 0, nullptr);
    for (; times != 0; --times) wgpuComputePassEncoderDispatchWorkgroups(pass, 1, 1, 1);
    wgpuComputePassEncoderEnd(pass);
    wgpuComputePassEncoderRelease(pass);
  }

  std::uint32_t read_counter() override {
    std::uint32_t value = 0;
    read(&value, counter_, small_staging_, sizeof value);
    return value;
  }

  void upload(const bench::Words& from) override {
    wgpuQueueWriteBuffer(queue_, large_, 0, from.data(), kLargeBytes);
    submit();
    wgpuDevicePoll(device_, true, nullptr);
  }

  void download(bench::Words& to) override { read(to.data(), large_, large_staging_, kLargeBytes); }

 private:
  WGPUBuffer buffer(WGPUBufferUsage usage, std::size_t size) const {
    const WGPUBufferDescriptor descriptor{.usage = usage | WGPUBufferUsage_CopyDst, .size = size};
    return wgpuDeviceCreateBuffer(device_, &descriptor);
  }

  void submit() {
    WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder_, nullptr);
    wgpuQueueSubmit(queue_, 1, &commands);
    wgpuCommandBufferRelease(commands);
    wgpuCommandEncoderRelease(encoder_);
    encoder_ = wgpuDeviceCreateCommandEncoder(device_, nullptr);
  }

  void read(void* to, WGPUBuffer from, WGPUBuffer staging, std::size_t size) {
    wgpuCommandEncoderCopyBufferToBuffer(encoder_, from, 0, staging, 0, size);
    submit();
    const auto ignore = [](WGPUMapAsyncStatus, WGPUStringView, void*, void*) {};
    wgpuBufferMapAsync(staging, WGPUMapMode_Read, 0, size, {nullptr, WGPUCallbackMode_AllowProcessEvents, ignore});
    wgpuDevicePoll(device_, true, nullptr);
    std::memcpy(to, wgpuBufferGetConstMappedRange(staging, 0, size), size);
    wgpuBufferUnmap(staging);
  }

  WGPUDevice device_;
  WGPUQueue queue_ = wgpuDeviceGetQueue(device_);
  WGPUCommandEncoder encoder_ = wgpuDeviceCreateCommandEncoder(device_, nullptr);
  WGPUBuffer counter_ = buffer(WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc, sizeof(std::uint32_t));
  WGPUBuffer small_staging_ = buffer(WGPUBufferUsage_MapRead, sizeof(std::uint32_t));
  WGPUBuffer large_ = buffer(WGPUBufferUsage_CopySrc, kLargeBytes);
  WGPUBuffer large_staging_ = buffer(WGPUBufferUsage_MapRead, kLargeBytes);
  WGPUComputePipeline pipeline_ = nullptr;
  WGPUBindGroup group_ = nullptr;
};

}  // namespace

int main(int argc, char** argv) { return bench::serve<Wgpu>(argc, argv); }
