#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/files.hpp"
#include "analysis/profile/fields.hpp"
#include "analysis/render/words.hpp"
#include "analysis/source_lines.hpp"

namespace lanewise::analysis {
namespace {

std::string escaped(std::string_view text) {
  static const std::map<char, std::string_view> kEntities{
      {'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&quot;"}, {'\'', "&#39;"}};
  std::string safe;
  for (const char byte : text) {
    const auto entity = kEntities.find(byte);
    entity != kEntities.end() ? safe += entity->second : safe += byte;
  }
  return safe;
}

/// A logarithmic axis over whole powers of ten.
struct Axis {
  Axis(double least, double most, double from, double to)
      : first(static_cast<int>(std::floor(std::log10(least)))),
        last(std::max(first + 1, static_cast<int>(std::ceil(std::log10(most))))),
        from(from),
        to(to) {}

  double operator()(double value) const { return from + (to - from) * (std::log10(value) - first) / (last - first); }

  /// At most eight.
  std::vector<double> ticks() const {
    std::vector<double> values;
    for (int power = first; power <= last; power += (last - first) / 8 + 1) values.push_back(std::pow(10.0, power));
    return values;
  }

  int first;
  int last;
  double from;
  double to;
};

std::string label(double x, double y, std::string_view anchor, std::string_view text, std::string_view kind = "") {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" class="{}">{}</text>)", x, y, anchor, kind,
                     escaped(text));
}

std::string grid_of(const Axis& x, const Axis& y) {
  std::string svg;
  for (const double tick : x.ticks()) {
    svg += fmt::format(R"(<path class="grid" d="M{:.1f} {}V{}"/>)", x(tick), y.from, y.to);
    svg += label(x(tick), y.from + 16, "middle", fmt::format("{:g}", tick));
  }
  for (const double tick : y.ticks()) {
    svg += fmt::format(R"(<path class="grid" d="M{} {:.1f}H{}"/>)", x.from, y(tick), x.to);
    svg += label(x.from - 6, y(tick) + 4, "end", quantity(tick, "flop/s"));
  }
  return svg + label((x.from + x.to) / 2, y.from + 36, "middle", "operations for each byte");
}

std::string roofline_plot(const Profile& profile, const KernelCounts& counts) {
  const Roofline& roof = counts.roofline;
  const auto [peak, bandwidth] = roof.ceilings;
  // A kernel with no float operations has no place on these axes.
  const bool has_point = roof.intensity > 0 && profile.seconds > 0;
  const double intensity = has_point ? roof.intensity : roof.ridge;
  const double rate = has_point ? float_operations(counts.total) / profile.seconds : peak;
  const Axis x(std::min(intensity / 2, roof.ridge / 20), std::max(intensity * 2, roof.ridge * 8), 90, 540);
  const double left = std::pow(10.0, x.first);
  const Axis y(std::min(rate / 2, left * bandwidth), std::max(rate, peak) * 1.6, 290, 10);

  std::string svg = R"(<svg viewBox="0 0 560 332" role="img" aria-label="Roofline">)" + grid_of(x, y);
  svg += fmt::format(R"(<path class="roof" d="M{} {:.1f}L{:.1f} {:.1f}H{}"/>)", x.from, y(left * bandwidth),
                     x(roof.ridge), y(peak), x.to);
  svg += label(x.to - 4, y(peak) - 7, "end", quantity(peak, "flop/s"));
  svg += label(x(roof.ridge / 3) - 8, y(peak / 3) - 4, "end", quantity(bandwidth, "B/s"));
  if (has_point) {
    svg += fmt::format(R"(<circle class="kernel" cx="{:.1f}" cy="{:.1f}" r="6"/>)", x(intensity), y(rate));
    svg += label(x(intensity), y(rate) + 21, "middle", quantity(rate, "flop/s"), "kernel");
  } else {
    svg += label(x.to - 4, y.from - 8, "end", "The kernel has no float operations.", "kernel");
  }
  return svg + "</svg>";
}

std::string source_row(const Profile& profile, std::size_t number, std::string_view text, const Counts& counts) {
  const auto cell = [](double amount, std::string_view unit) {
    return fmt::format(R"(<td class="number">{}</td>)", amount > 0 ? quantity(amount, unit) : "");
  };
  std::string notes;
  for (const std::string& remark : remarks(profile, counts)) {
    notes += fmt::format(R"(<div class="remark">{}</div>)", escaped(remark));
  }
  return fmt::format(R"(<tr{}><td class="number">{}</td><td class="code"><span>{}</span>{}</td>{}{}{}</tr>)"
                     "\n",
                     notes.empty() ? "" : R"( class="slow")", number, escaped(text), notes,
                     cell(float_operations(counts), "flop"), cell(static_cast<double>(counts.bytes_read), "B"),
                     cell(static_cast<double>(counts.bytes_written), "B"));
}

/// The kernel's own file whole, and of each header the lines that ran.
std::string annotated_source(const Profile& profile) {
  std::map<std::string, std::map<std::size_t, LineCounts>> files;
  if (profile.counts) {
    for (const LineCounts& line : profile.counts->lines) files[line.location.file][line.location.line] = line;
  }
  for (std::size_t number = 0; std::string& text : split_lines(profile.source.text)) {
    files[profile.source.name][++number].text = std::move(text);
  }
  std::string html;
  for (const auto& [name, lines] : files) {
    std::string table = fmt::format(
        "<h2>{}</h2>\n<table><tr><th>Line</th><th>Source</th><th>Operations</th><th>Read</th><th>Written</th></tr>\n",
        escaped(name));
    for (const auto& [number, line] : lines) table += source_row(profile, number, line.text, line.counts);
    html.insert(name == profile.source.name ? 0 : html.size(), table + "</table>\n");
  }
  return html;
}

}  // namespace

std::string to_html(const Profile& profile) {
  std::string verdict;
  for (const std::string& advice : profile.verdict) verdict += fmt::format("<li>{}</li>", escaped(advice));
  std::string figures;
  for (const auto& [name, value] : summary(profile))
    figures += fmt::format("<dt>{}</dt><dd>{}</dd>\n", name, escaped(value));
  return fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title>
<style>{1}</style>
<h1>{0}</h1>
<div class="overview"><dl>{2}</dl>{3}</div>
<h2>What to try</h2>
<ol>{4}</ol>
{5}</html>
)",
                     escaped(headline(profile)), analysis_file("render/page.css"), figures,
                     profile.counts ? roofline_plot(profile, *profile.counts) : "", verdict, annotated_source(profile));
}

}  // namespace lanewise::analysis
