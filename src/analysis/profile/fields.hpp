#pragma once

#include <array>

#include "lanewise/analysis.hpp"

namespace lanewise::analysis {

struct CountField {
  const char* name;
  std::uint64_t Counts::* member;
};

/// All but the divergence.
inline constexpr auto kCountFields = std::to_array<CountField>({
    {"f32_operations", &Counts::f32_operations},
    {"f64_operations", &Counts::f64_operations},
    {"integer_operations", &Counts::integer_operations},
    {"bytes_read", &Counts::bytes_read},
    {"bytes_written", &Counts::bytes_written},
    {"buffer_requests", &Counts::buffer_requests},
    {"sectors", &Counts::sectors},
    {"least_sectors", &Counts::least_sectors},
    {"uncoalesced", &Counts::uncoalesced},
    {"workgroup_requests", &Counts::workgroup_requests},
    {"bank_conflicts", &Counts::bank_conflicts},
    {"gathers", &Counts::gathers},
});

/// What the roofline counts.
inline double float_operations(const Counts& counts) {
  return static_cast<double>(counts.f32_operations + counts.f64_operations);
}

/// 0 for no whole.
inline double ratio(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace lanewise::analysis
