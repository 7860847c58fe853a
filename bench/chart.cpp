#include "bench/chart.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "support/text.hpp"

namespace incremental_load::bench {
namespace {

using support::fill;

constexpr double kLeft = 80;
constexpr double kRight = 690;
constexpr double kTop = 50;
constexpr double kBottom = 340;

std::string text_of(double value) {
  std::ostringstream text;
  text << value;
  return text.str();
}

// Maps values to pixels, logarithmically.
struct Axis {
  double low;
  double high;
  double low_pixel;
  double high_pixel;

  double operator()(double value) const {
    return std::round(low_pixel +
                      (high_pixel - low_pixel) * std::log(value / low) / std::log(high / low));
  }
};

std::string label(double x, double y, const char* anchor, const std::string& text,
                  const char* color = "#333") {
  return fill(R"(<text x="{0}" y="{1}" text-anchor="{2}" fill="{3}">{4}</text>)"
              "\n",
              {text_of(x), text_of(y), anchor, color, text});
}

std::string grid_line(double x1, double y1, double x2, double y2) {
  return fill(R"(<path d="M{0} {1}L{2} {3}" stroke="#ddd"/>)"
              "\n",
              {text_of(x1), text_of(y1), text_of(x2), text_of(y2)});
}

std::string curve(const std::vector<ChartPoint>& points, double ChartPoint::*time, const Axis& x,
                  const Axis& y, const char* color) {
  std::string corners;
  std::string dots;
  for (const ChartPoint& point : points) {
    const std::vector<std::string> place = {text_of(x(point.share)), text_of(y(point.*time)),
                                            color};
    corners += fill("{0},{1} ", place);
    dots += fill(R"(<circle cx="{0}" cy="{1}" r="4" fill="{2}"/>)"
                 "\n",
                 place);
  }
  return fill(R"(<polyline points="{0}" fill="none" stroke="{1}" stroke-width="2"/>)"
              "\n{2}",
              {corners, color, dots});
}

}  // namespace

std::string chart_svg(const std::vector<ChartPoint>& points, const std::string& caption) {
  double fastest = points[0].run;
  double slowest = fastest;
  for (const ChartPoint& point : points) {
    fastest = std::min({fastest, point.run, point.refresh});
    slowest = std::max({slowest, point.run, point.refresh});
  }
  const int lowest_power = static_cast<int>(std::floor(std::log10(fastest)));
  const int highest_power = static_cast<int>(std::floor(std::log10(slowest))) + 1;
  const Axis x{points.front().share, points.back().share, kLeft, kRight};
  const Axis y{std::pow(10, lowest_power), std::pow(10, highest_power), kBottom, kTop};

  std::string svg =
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 400" font-family="sans-serif" font-size="13">)"
      "\n"
      R"(<rect width="720" height="400" fill="#fff"/>)"
      "\n";
  for (int power = lowest_power; power <= highest_power; ++power) {
    const double time = std::pow(10, power);
    svg += grid_line(kLeft, y(time), kRight, y(time));
    svg += label(kLeft - 8, y(time) + 4, "end", text_of(time) + " ms");
  }
  for (const ChartPoint& point : points) {
    svg += grid_line(x(point.share), kTop, x(point.share), kBottom);
    svg += label(x(point.share), kBottom + 20, "middle", text_of(point.share * 100) + "%");
  }
  svg += curve(points, &ChartPoint::refresh, x, y, "#b3541e");
  svg += curve(points, &ChartPoint::run, x, y, "#1f5fa8");
  svg +=
      label(kLeft + 10, y(points[0].refresh) - 10, "start", "REFRESH MATERIALIZED VIEW", "#b3541e");
  svg += label(kLeft + 10, y(points[0].run) + 18, "start", "incremental_load.run", "#1f5fa8");
  svg += label((kLeft + kRight) / 2, 28, "middle", caption);
  svg += label((kLeft + kRight) / 2, kBottom + 46, "middle",
               "Share of the rows of every source changed");
  return svg + "</svg>\n";
}

}  // namespace incremental_load::bench
