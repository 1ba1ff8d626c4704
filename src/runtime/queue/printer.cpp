#include "runtime/queue/printer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "runtime/launch/variant.hpp"
#include "runtime/queue/printf.hpp"

namespace lanewise::detail {
namespace {

constexpr std::uint64_t kBufferBytes = 8 << 20;
constexpr std::uint64_t kRecordBytes = kBufferBytes - sizeof(abi::PrintHeader);
/// Text that nobody waits for must not grow without end.
constexpr std::size_t kMaxTextBytes = 256 << 20;

}  // namespace

abi::BufferSlot Printer::slot() {
  std::call_once(allocated_, [&] {
    buffer_ = host_pool_.allocate(kBufferBytes);
    std::memset(buffer_->host(), 0, sizeof(abi::PrintHeader));
  });
  return {buffer_->address(), kBufferBytes};
}

void Printer::started() {
  const std::lock_guard lock(mutex_);
  ++running_;
}

void Printer::ended(const std::shared_ptr<const void>& work) {
  const std::lock_guard lock(mutex_);
  if (work) authors_.insert(work);
  has_authors_ = !authors_.empty();
  --running_;
}

void Printer::collect() {
  if (!has_authors_) return;
  const std::lock_guard lock(mutex_);
  if (running_ != 0) return;
  if (text_.size() < kMaxTextBytes) text_ += format_records();
  std::memset(buffer_->host(), 0, sizeof(abi::PrintHeader));
  has_text_ = !text_.empty();
  authors_.clear();
  has_authors_ = false;
}

std::string Printer::format_records() const {
  const auto* header = reinterpret_cast<const abi::PrintHeader*>(buffer_->host());
  const std::uint64_t used = header->used;
  std::span words(reinterpret_cast<const std::uint64_t*>(header + 1), std::min(used, kRecordBytes) / 8);
  std::string text;
  std::shared_ptr<const Variant> author;
  while (!words.empty() && text_.size() + text.size() < kMaxTextBytes) {
    const auto tag = static_cast<std::uint32_t>(words.front() >> 32);
    const auto format = static_cast<std::uint32_t>(words.front());
    if (!author || author->tag != tag) author = Variant::find(tag);
    if (!author || format >= author->formats.size()) break;
    words = words.subspan(1);
    text += format_record(author->formats[format], words, author->formats).value_or("");
  }
  if (used > kRecordBytes || !words.empty()) {
    text += fmt::format("\n[lanewise: output was dropped; kernels can print {} MiB of values between waits]\n",
                        kBufferBytes >> 20);
  }
  return text;
}

void Printer::flush() {
  if (!has_text_) return;
  const std::lock_guard sink_lock(sink_mutex_);
  std::string text;
  {
    const std::lock_guard lock(mutex_);
    text.swap(text_);
    has_text_ = false;
  }
  if (text.empty()) return;
  // A second owner, because the sink may replace itself.
  if (const auto sink = sink_) return (*sink)(text);
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

void Printer::set_sink(Sink sink) {
  const std::lock_guard lock(sink_mutex_);
  sink_ = sink ? std::make_shared<Sink>(std::move(sink)) : nullptr;
}

}  // namespace lanewise::detail
