#include <map>
#include <nlohmann/json.hpp>

#include "analysis/profile/fields.hpp"

namespace lanewise::analysis {
namespace {

using Json = nlohmann::ordered_json;

/// Source need not be valid UTF-8.
std::string dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json json_of(Dim3 id) { return {id.x, id.y, id.z}; }

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json json_of(const SourceLocation& location, const std::string& text) {
  return {{"file", location.file}, {"line", location.line}, {"text", text}};
}

Json json_of(const Finding& finding) {
  Json sides = Json::array();
  for (const Side& side : finding.sides) {
    sides.push_back(json_of(side.location, side.text));
    sides.back().update(
        {{"action", to_string(side.action)}, {"group", json_of(side.group)}, {"thread", json_of(side.thread)}});
  }
  return {{"kind", to_string(finding.kind)}, {"entry", finding.entry},          {"message", finding.message},
          {"variable", finding.variable},    {"index", or_null(finding.index)}, {"sides", sides}};
}

Json json_of(const Counts& counts) {
  Json json;
  for (const CountField& field : kCountFields) json[field.name] = counts.*field.member;
  json["branches"] = counts.divergence.branches;
  json["divergent_branches"] = counts.divergence.divergent;
  json["divergence_rate"] = counts.divergence.rate();
  json["divergence_penalty"] = counts.divergence.penalty();
  return json;
}

void add_counts(const KernelCounts& counts, Json& json) {
  json["counts"] = json_of(counts.total);
  json["counts"].update({{"memory_bytes", counts.memory_bytes}, {"counted_groups", counts.counted_groups}});
  const Roofline& roof = counts.roofline;
  json["roofline"] = {{"peak_operations_per_second", roof.ceilings.operations_per_second},
                      {"peak_bytes_per_second", roof.ceilings.bytes_per_second},
                      {"intensity", roof.intensity},
                      {"ridge", roof.ridge},
                      {"attainable", roof.attainable},
                      {"bound", roof.is_memory_bound ? "memory" : "arithmetic"},
                      {"efficiency", counts.efficiency}};
  for (const LineCounts& line : counts.lines) {
    json["lines"].push_back(json_of(line.location, line.text));
    json["lines"].back().update(json_of(line.counts));
  }
}

Json json_of(const Occupancy& occupancy) {
  return {{"groups", occupancy.groups},
          {"warps", occupancy.warps},
          {"fraction", occupancy.fraction},
          {"limit", to_string(occupancy.limit)},
          {"best_threads", occupancy.best_threads},
          {"best_fraction", occupancy.best_fraction}};
}

Json json_of(const TraceEvent& event, std::size_t process) {
  constexpr double kMicroseconds = 1e6;
  const bool is_instant = event.kind <= EventKind::Free;
  const std::string kind(to_string(event.kind));
  const std::string buffer = event.name.empty() ? "buffer " + std::to_string(event.buffer) : event.name;
  Json json{{"name", is_instant                         ? kind + ' ' + buffer
                     : event.kind == EventKind::Compile ? "compile " + event.name
                                                        : event.name},
            {"cat", kind},
            {"ph", is_instant ? "i" : "X"},
            {"ts", event.start * kMicroseconds},
            {"pid", process},
            {"tid", event.thread},
            {"args", {{"bytes", event.bytes}}}};
  if (is_instant) {
    json["args"]["buffer"] = event.buffer;
  } else {
    json["dur"] = event.duration * kMicroseconds;
  }
  return json;
}

}  // namespace

std::string to_json(const CheckReport& report) {
  Json findings = Json::array();
  for (const Finding& finding : report.findings) findings.push_back(json_of(finding));
  return dump({{"findings", findings}});
}

std::string to_json(const Profile& profile) {
  const Resources& resources = profile.resources;
  Json json{{"entry", profile.entry},
            {"device", device_id(profile.device)},
            {"seconds", profile.seconds},
            {"min_seconds", profile.min_seconds},
            {"max_seconds", profile.max_seconds},
            {"launches", profile.launches},
            {"grid", json_of(profile.grid)},
            {"block", json_of(profile.block)},
            {"counts", nullptr},
            {"roofline", nullptr},
            {"lines", Json::array()},
            {"workgroup_bytes", resources.workgroup_bytes},
            {"registers", or_null(resources.registers)},
            {"local_bytes", or_null(resources.local_bytes)},
            {"occupancy", resources.occupancy ? json_of(*resources.occupancy) : Json()},
            {"missing", Json::object()},
            {"verdict", profile.verdict}};
  if (profile.counts) add_counts(*profile.counts, json);
  if (!profile.counts) json["missing"]["counts"] = profile.missing;
  if (!resources.occupancy) json["missing"]["occupancy"] = resources.missing;
  return dump(json);
}

/// Each device is a process. An event is written by itself, since a tree of millions would take far more memory.
std::string to_json(const std::vector<TraceEvent>& events) {
  std::string rows;
  const auto add = [&](const Json& row) { rows.append(rows.empty() ? "\n" : ",\n").append(dump(row)); };
  std::map<std::string, std::size_t> processes;
  for (const TraceEvent& event : events) {
    const auto [process, is_new] = processes.try_emplace(event.device, processes.size() + 1);
    if (is_new) {
      const std::string name = event.device.empty() ? "compiler" : event.device;
      add({{"name", "process_name"}, {"ph", "M"}, {"pid", process->second}, {"args", {{"name", name}}}});
    }
    add(json_of(event, process->second));
  }
  return R"({"traceEvents":[)" + rows + "\n]}\n";
}

}  // namespace lanewise::analysis
