#include "runtime/text.hpp"
#include "analysis/render/words.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::analysis {
namespace {

std::string id_text(Dim3 id) { return fmt::format("({}, {}, {})", id.x, id.y, id.z); }

}  // namespace

std::string to_string(const Finding& finding) {
  // By `Action`.
  static constexpr auto kVerbs = std::to_array({"reads", "writes", "accesses it atomically", "waits", "fails"});
  std::string text = fmt::format("{}: {}, in kernel '{}'", lanewise::to_string(finding.sides.back().location),
                                 finding.message, finding.entry);
  for (const Side& side : finding.sides) {
    text += fmt::format("\n  {}: thread {} of workgroup {} {}\n    {}", lanewise::to_string(side.location),
                        id_text(side.thread), id_text(side.group), kVerbs[static_cast<std::size_t>(side.action)],
                        side.text);
  }
  return text;
}

std::string to_string(const CheckReport& report) {
  if (report.findings.empty()) return "No findings.";
  std::string text;
  for (const Finding& finding : report.findings) text += to_string(finding) + "\n\n";
  return text + detail::counted(report.findings.size(), "finding") + '.';
}

std::string to_string(const Profile& profile) {
  std::string text = headline(profile) + '\n';
  for (const auto& [label, value] : summary(profile)) text += fmt::format("\n{:11} {}", label, value);
  for (const LineCounts& line : profile.counts ? std::span(profile.counts->lines) : std::span<const LineCounts>()) {
    const std::vector<std::string> found = remarks(profile, line.counts);
    if (!found.empty()) text += fmt::format("\n\n{}: {}", lanewise::to_string(line.location), line.text);
    for (const std::string& remark : found) text += "\n  " + remark;
  }
  for (const std::string& advice : profile.verdict) {
    text += fmt::format("{}{:11} {}", &advice == profile.verdict.data() ? "\n\n" : "\n",
                        &advice == profile.verdict.data() ? "Verdict" : "Then", advice);
  }
  return text;
}

}  // namespace lanewise::analysis
