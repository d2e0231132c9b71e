#include "commands/refit/refit.hpp"

#include <fmt/format.h>

#include "base/core/errors.hpp"
#include "base/os/files.hpp"
#include "commands/refit/constants.hpp"
#include "commands/refit/fit.hpp"
#include "report/record/json.hpp"
#include "report/record/launching.hpp"
#include "report/record/statistics.hpp"

namespace fp8bench {
namespace {

constexpr std::size_t kMaxHeaderBytes = 1 << 20;

std::vector<double> picks_with(const std::vector<Race>& races, const CostConstants& constants) {
  std::vector<double> picks;
  picks.reserve(races.size());
  for (const Race& race : races) picks.push_back(pick_over_best(race, constants));
  return picks;
}

void add_scores(doc::Table& table, const std::string& constants, const std::vector<Race>& races,
                const std::vector<double>& picks) {
  for (const Launching way : {Launching::alone, Launching::chained}) {
    std::vector<double> own;
    std::size_t worst = 0;
    for (std::size_t index = 0; index < races.size(); ++index) {
      if (races[index].dependent_launch != (way == Launching::chained)) continue;
      if (own.empty() || picks[index] > picks[worst]) worst = index;
      own.push_back(picks[index]);
    }
    if (own.empty()) continue;
    table.rows.push_back({{constants},
                          {word_for(way)},
                          doc::number(static_cast<double>(own.size())),
                          doc::number(100 * (geometric_mean(own) - 1), 1, "%"),
                          doc::number(100 * (picks[worst] - 1), 1, "%"),
                          {races[worst].id}});
  }
}

}  // namespace

doc::Document refit_planner(const std::filesystem::path& header,
                            const std::vector<std::filesystem::path>& reports) {
  const CostConstants present;
  const std::string source = read_file(header, kMaxHeaderBytes);
  const std::string text = naming(header, [&] { return with_constants(source, present); });
  require_writable(header, reports);
  std::vector<Race> races;
  doc::List notes;
  for (const std::filesystem::path& path : reports) {
    const Report report = load_report(path);
    const FoundRaces found = naming(path, [&] { return races_in(report); });
    races.insert(races.end(), found.races.begin(), found.races.end());
    for (const std::string& note : found.notes)
      notes.items.push_back({fmt::format("{}: {}", path.string(), note)});
  }

  const std::vector<double> held_out = held_out_picks(races, present);
  const CostConstants refitted = fit_constants(races, present);
  doc::Table table{.columns = {"constants", "launch", "races", "mean", "worst", "worst case"}};
  add_scores(table, "present", races, picks_with(races, present));
  add_scores(table, "refitted", races, picks_with(races, refitted));
  add_scores(table, "held out", races, held_out);
  write_file_atomically(header, with_constants(text, refitted));
  return {
      .blocks = {doc::Paragraph{"How far the planner's pick is behind the fastest variant that raced. Held "
                                "out: refitted without the race's N and K."},
                 table, notes}};
}

}  // namespace fp8bench
