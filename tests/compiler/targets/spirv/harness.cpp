#include "compiler/targets/spirv/harness.hpp"

#include <cstring>
#include <spirv-tools/libspirv.hpp>

#include "core/abi.hpp"
#include "core/compiler.hpp"

namespace lanewise::test {
namespace {

Target without(Target target, std::initializer_list<Feature> features) {
  for (const Feature feature : features) target.features &= ~(std::uint64_t{1} << static_cast<unsigned>(feature));
  return target;
}

backend::Backend* vulkan() {
  // Drivers do not survive being closed while the process exits.
  static backend::Backend* const kDevice =
      backend::vulkan_driver().list().empty() ? nullptr : backend::vulkan_driver().open(0).release();
  return kDevice;
}

std::vector<std::uint32_t> words_of(const Binary& binary) {
  std::vector<std::uint32_t> words(binary.code.size() / 4);
  std::memcpy(words.data(), binary.code.data(), binary.code.size());
  return words;
}

}  // namespace

Target full_target(std::uint32_t subgroup_size) {
  return without({TargetKind::Spirv, "", subgroup_size, subgroup_size, subgroup_size, 256, ~std::uint64_t{0}},
                 {Feature::LimitedLoops, Feature::MaximalReconvergence});
}

Binary compile_to_spirv(const Source& source, const Target& target, const Specialization& specialization,
                        const CompileOptions& options) {
  const Compiler& compiler = *lanewise_compiler();
  Binary binary = compiler.generate(source, compiler.translate(source, options), target, specialization);
  spvtools::SpirvTools tools(SPV_ENV_VULKAN_1_2);
  tools.SetMessageConsumer(
      [](spv_message_level_t, const char*, const spv_position_t&, const char* message) { ADD_FAILURE() << message; });
  EXPECT_TRUE(tools.Validate(words_of(binary)));
  return binary;
}

std::string disassemble(const Binary& binary) {
  std::string text;
  spvtools::SpirvTools(SPV_ENV_VULKAN_1_2).Disassemble(words_of(binary), &text);
  return text;
}

int count_of(const std::string& text, const std::string& piece) {
  int count = 0;
  for (std::size_t at = text.find(piece); at != std::string::npos; at = text.find(piece, at + 1)) ++count;
  return count;
}

void SpirvTest::SetUp() {
  if (vulkan() == nullptr) GTEST_SKIP() << "skipped: no Vulkan device";
  target_ = vulkan()->target();
  if (GetParam() == "native") return;
  using enum Feature;
  target_ =
      without(target_, {Int8, Int16, Storage8, Storage16, BufferAtomicAddF32, BufferAtomicAddF64, WorkgroupAtomicAddF32,
                        WorkgroupAtomicAddF64, SubgroupExtendedTypes, MemoryModel, ExplicitWorkgroupLayout, FusedFma});
  if (target_.subgroup_size <= 32) target_ = without(target_, {SubgroupArithmetic});
  target_.push_constant_bytes = 16;
}

void SpirvTest::launch(const Source& source, Shape shape, std::span<std::byte> data, const CompileOptions& options) {
  const Dim3 block{shape.threads, 1, 1};
  const Specialization specialization = GetParam() == "native" ? Specialization{block, true} : Specialization{};
  compile_to_spirv(source, full_target(64), specialization, options);
  compile_to_spirv(source, without(target_, {Feature::MaximalReconvergence}), specialization, options);
  const Program program = lanewise_compiler()->translate(source, options);
  const Binary binary = lanewise_compiler()->generate(source, program, target_, specialization);

  backend::Backend& device = *vulkan();
  const auto record = device.allocate(sizeof(abi::FaultRecord), backend::Placement::Host);
  std::memset(record->host, 0, sizeof(abi::FaultRecord));
  const auto buffer = device.allocate(data.size() + 8, backend::Placement::Device);
  const backend::Range range{buffer.get(), 0, data.size()};
  device.write(range, data.data());

  std::vector<std::byte> arguments(program.layout.size);
  const abi::Header header{record->address, 0, shape.shared_bytes};
  const abi::BufferSlot slot{buffer->address, data.size()};
  std::memcpy(arguments.data(), &header, sizeof header);
  std::memcpy(&arguments[program.layout.slots.front().offset], &slot, sizeof slot);
  const auto pipeline = device.load(binary);
  const backend::Command command{
      backend::Launch{pipeline.get(), {shape.groups, 1, 1}, block, shape.shared_bytes, arguments}};
  device.submit({&command, 1});
  device.read(data.data(), range);

  abi::FaultRecord fault{};
  std::memcpy(&fault, record->host, sizeof fault);
  if (fault.site != 0) fault_ = binary.sites.at(fault.site - 1);
}

}  // namespace lanewise::test
