// The writers, and the summaries that they show.
#include <gtest/gtest.h>

#include <algorithm>
#include <sstream>

#include "base/core/errors.hpp"
#include "base/text/escape.hpp"
#include "record/samples.hpp"
#include "report/render/forward_pass.hpp"
#include "report/render/speed_summaries.hpp"

namespace fp8bench::test {
namespace {

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

TEST(Escape, EachFormatKeepsTextAsText) {
  EXPECT_EQ(escape_markup("<a href='x'>&\"]]>"), "&lt;a href=&#39;x&#39;&gt;&amp;&quot;]]&gt;");
  EXPECT_EQ(escape_markdown("a|b <i> `c` *d* _e_ gate_up [f](g) \\ #1 @team"),
            R"(a\|b &lt;i&gt; \`c\` \*d\* \_e\_ gate_up \[f\](g) \\ \#1 @&#8203;team)");
  EXPECT_EQ(escape_markdown("https://a.example ftp://b WWW.c.example ww.d: e"),
            "https&#8203;://a.example ftp&#8203;://b WWW&#8203;.c.example ww.d: e");
  EXPECT_EQ(escape_csv("=SUM(A1,\"b\")"), "\"'=SUM(A1,\"\"b\"\")\"");
  EXPECT_EQ(escape_csv("a;=1"), "\"a;=1\"");
  for (const std::string start : {"+", "-", "@", " ="}) EXPECT_EQ(escape_csv(start + "1"), "'" + start + "1");
  EXPECT_EQ(escape_csv("\t=1"), "' =1");
  EXPECT_EQ(printable("a\nb\x1b[2J\xc2\x9b\xed\xa0\x80µ\xe2\x82"),
            "a b\uFFFD[2J\uFFFD\uFFFD\uFFFD\uFFFDµ\uFFFD\uFFFD");
  EXPECT_EQ(shortened("µµµµ", 3), "µµ…");
  EXPECT_EQ(escape_shell("--m=1,16"), "--m=1,16");
  EXPECT_EQ(escape_shell("it's $(a) *"), R"('it'\''s $(a) *')");
  EXPECT_EQ(escape_shell(""), "''");
}

TEST(Formats, NoNameOrReasonBecomesMarkup) {
  const std::string hostile = "=<b>&|\"x\"\n\x1b[31m";
  Report report = gemm_report({1, 2, 4});
  report.name = report.device.name = report.device.driver = report.command = hostile;
  report.tool.pytorch = report.tool.triton = hostile;
  for (Row& row : report.rows) {
    row.id = hostile + row.id;
    row.variant = hostile;
    row.verdict.notes = {hostile};
    if (row.kernel == "fp8bench") row.kernel = hostile;
    row.fields = {{"op", hostile},    {"granularity", hostile}, {"tensor", hostile}, {"model", hostile},
                  {"layer", hostile}, {"layer_count", 1},       {hostile, hostile}};
  }
  const Report baseline = report;
  set_status(report.rows[0], Status::fail, hostile);
  const Comparison comparison = compare_reports({baseline}, report, {});
  for (const Presentation& result : {present(report, comparison), present_changes(comparison, report)}) {
    for (const char* path :
         {"r.html", "r.xml", "r.md", "speedup.svg", "times.svg", "roofline.svg", "changes.svg"}) {
      const std::string text = render_file(result, path);
      EXPECT_TRUE(has(text, "&lt;b&gt;&amp;")) << path;
      for (const char* raw : {"<b>", "&|", "\x1b"}) EXPECT_FALSE(has(text, raw)) << path;
    }
    EXPECT_FALSE(has(render_file(result, "r.md"), "&amp;|"));
    const std::string csv = render_file(result, "r.csv");
    EXPECT_EQ(lines_of(csv).size(), 1 + report.rows.size());
    for (const char* formula : {",=", "\"=", "\n="}) EXPECT_FALSE(has(csv, formula));
    EXPECT_FALSE(has(terminal_text(result), "\x1b"));
  }
}

TEST(Formats, TheExtensionPicks) {
  EXPECT_EQ(output_format_of("a.b/Report.HTML"), OutputFormat::html);
  EXPECT_THROW(output_format_of("report.txt"), InputError);
  EXPECT_THROW(output_format_of("json"), InputError);
}

TEST(Formats, AnEmptyReportRendersInEach) {
  const Report report;
  for (const char* path : {"r.json", "r.csv", "r.md", "r.xml", "r.html", "r.svg"}) {
    const std::string text = render_file(present(report), path);
    EXPECT_FALSE(text.empty());
    EXPECT_FALSE(has(text, "nan")) << path;
  }
  EXPECT_TRUE(has(terminal_text(present(report)), "no case ran"));
}

TEST(Terminal, FitsItsWidthAndSaysEachReasonOnce) {
  Report report = gemm_report();
  std::string reason = "needs";
  for (int word = 0; word < 40; ++word) reason += " more memory";
  set_status(report.rows[1], Status::skip, reason);
  set_status(report.rows[3], Status::skip, reason);
  slow_down(report.rows[6], 1.1);
  report.rows[4].id = report.rows[5].id += "/accumulate=fast/batch_invariant=true/data=uniform/seed=12";
  const std::string text = terminal_text(present(report));
  for (const std::string& line : lines_of(text)) EXPECT_LE(text_width(line), 120) << line;
  EXPECT_EQ(text.find("(1) needs"), text.rfind("needs") - 4);
  EXPECT_TRUE(has(text, report.rows[4].id + "\n"));
  EXPECT_EQ(lines_of(text).back(), "10 cases, 20 results: 18 passed, 0 failed, 2 skipped, 0 errors.");
  EXPECT_TRUE(
      has(render_terminal(present(report).document(OutputFormat::terminal), true), "\x1b[32mpass\x1b[0m"));
}

TEST(Csv, HasFullFiguresAndTheCasesFields) {
  Report report = gemm_report({1});
  report.rows[0].time_us->median = 11.123456;
  report.rows[1].fields.emplace_back("shape", std::vector<std::int64_t>{4, 8});
  const std::vector<std::string> lines = lines_of(render_file(present(report), "r.csv"));
  ASSERT_EQ(lines.size(), 3);
  EXPECT_TRUE(lines[0].starts_with("id,kernel,status,match,"));
  EXPECT_TRUE(has(lines[1], ",11.123456,"));
  EXPECT_TRUE(has(lines[1], ",gemm,1,4096,4096,bf16,tensor,precise,,"));
  EXPECT_TRUE(has(lines[2], ",4x8,"));
  EXPECT_EQ(std::count(lines[0].begin(), lines[0].end(), ','),
            std::count(lines[1].begin(), lines[1].end(), ','));
}

TEST(Markdown, FitsACommentAndKeepsTheFailures) {
  std::vector<std::int64_t> sizes;
  for (int m = 1; m <= 500; ++m) sizes.push_back(m);
  Report report = gemm_report(sizes);
  set_status(report.rows.back(), Status::fail, "the last tile is zero");
  const std::string text = render_file(present(report), "r.md");
  EXPECT_LT(text.size(), 65536);
  EXPECT_TRUE(has(text, "more are left out here"));
  EXPECT_LT(text.find("the last tile is zero"), text.find("<details>"));
  EXPECT_TRUE(has(text, "</details>"));
}

TEST(Junit, CountsResultsAndShowsAnUnfinishedRun) {
  Report report = gemm_report({1, 2});
  report.duration_s = 2;
  set_status(report.rows[0], Status::fail, "wrong");
  set_status(report.rows[1], Status::skip, "cannot");
  set_status(report.rows[2], Status::error, "hung");
  const std::string xml = render_file(present(report), "r.xml");
  EXPECT_TRUE(has(xml, R"(tests="4" failures="1" errors="1" time="2.000">)"));
  EXPECT_TRUE(has(xml, R"("cublaslt" tests="2" failures="0" errors="0" skipped="1" time="1.000">)"));
  EXPECT_TRUE(has(xml, R"(name="gemm/1x4096x4096/tensor/bf16" time="0.500"><failure message="wrong">)"));

  report = gemm_report({1});
  report.complete = false;
  EXPECT_TRUE(has(render_file(present(report), "r.xml"), R"(<error message="the run is incomplete">)"));
  const Comparison comparison = compare_reports({report}, report, {});
  EXPECT_TRUE(has(render_file(present_changes(comparison, report), "r.xml"), R"(errors="1")"));
}

TEST(Svg, TheFilesNamePicksTheChart) {
  const Report report = gemm_report();
  EXPECT_TRUE(has(render_file(present(report), "speedup.svg"), ">1.25</text>"));
  EXPECT_TRUE(has(render_file(present(report), "figure.svg"), "Speedup over cuBLASLt"));
  EXPECT_TRUE(has(render_file(present(report), "h100-roofline.svg"), "ceilings: 3200 GB/s, 1700 TFLOPS"));
  const Report empty;
  EXPECT_TRUE(has(render_file(present(empty), "roofline.svg"), "no data for this chart"));
}

TEST(Summaries, SpeedupsAreGeometricMeansWithTheWorstCase) {
  Report report = gemm_report({1, 2, 4});
  slow_down(report.rows[0], 1.25 / 8);
  slow_down(report.rows[2], 1.25 / 0.5);
  report.rows[4].fields[6].second = "fast";
  EXPECT_EQ(table_rows(speedup_summary(report)),
            (std::vector<std::string>{
                "gemm tensor precise|fp8bench|2|2.00|0.4%|||0.50|gemm/2x4096x4096/tensor/bf16|",
                "gemm tensor fast|fp8bench|1|1.25|0.4%|||1.25|gemm/4x4096x4096/tensor/bf16|"}));
}

TEST(Summaries, ThePlannersPickIsMeasuredAgainstTheBestVariant) {
  Report report = gemm_report({1, 2});
  EXPECT_TRUE(variant_summary(report).empty());
  report.rows.insert(report.rows.end(),
                     {gemm_row(1, "fp8bench:usual", 10.9), gemm_row(1, "fp8bench:wide", 20),
                      gemm_row(2, "fp8bench:usual", 12), gemm_row(2, "fp8bench:wide", 10)});
  const Blocks summary = variant_summary(report);
  EXPECT_EQ(table_rows(summary),
            (std::vector<std::string>{"gemm/2x4096x4096/tensor/bf16|usual|12.00|wide|10.00|20.0%|",
                                      "gemm/1x4096x4096/tensor/bf16|usual|11.00|usual|10.90|0.0%|"}));
  EXPECT_TRUE(has(std::get<doc::Paragraph>(summary.back()).text, "9.5% behind"));
}

TEST(Summaries, AForwardPassSumsOnlyContendersWithEveryLayer) {
  Report report = gemm_report({90, 190, 90, 190});
  for (std::size_t index = 0; index < report.rows.size(); ++index) {
    Row& row = report.rows[index];
    const bool down = index % 4 >= 2;
    if (index >= 4) row.id += "/format=e5m2";
    row.fields.insert(row.fields.end(), {{"model", "m"},
                                         {"tp", 2},
                                         {"tokens", 90},
                                         {"layer", down ? "down" : "qkv"},
                                         {"layer_count", down ? 20 : 10}});
  }
  set_status(report.rows.back(), Status::skip, "cannot");
  const Blocks summary = forward_pass_summary(report);
  EXPECT_EQ(table_rows(summary),
            (std::vector<std::string>{
                "m tp 2|90|gemm tensor precise bf16|fp8bench|30|5.000|1.25|||",
                "m tp 2|90|gemm tensor precise bf16|cublaslt|30|6.250||||",
                "m tp 2|90|gemm tensor precise bf16 format=e5m2|fp8bench|30|5.000||||",
                "m tp 2|90|gemm tensor precise bf16 format=e5m2|cublaslt|||||no time for down|"}));
  EXPECT_TRUE(has(std::get<doc::Paragraph>(summary.back()).text, "for gemm: down, qkv."));
}

TEST(Summaries, AForwardPassNeverSumsOneGemmForEachExpert) {
  const auto summary_with = [](const CaseFields& of_experts) {
    Report report = gemm_report({90, 190});
    for (Row& row : report.rows) {
      const bool routed = row.id == report.rows.back().id;
      if (routed) row.fields.insert(row.fields.begin(), of_experts.begin(), of_experts.end());
      row.fields.insert(row.fields.end(), {{"model", "m"},
                                           {"tp", 1},
                                           {"tokens", 90},
                                           {"layer", routed ? "experts" : "qkv"},
                                           {"layer_count", 10}});
    }
    return forward_pass_summary(report);
  };
  std::vector<std::string> rows{"m tp 1|90|gemm tensor precise bf16|fp8bench|10|1.000|1.25|||",
                                "m tp 1|90|gemm tensor precise bf16|cublaslt|10|1.250||||"};
  const Blocks single = summary_with({{"expert", true}});
  EXPECT_EQ(table_rows(single), rows);
  EXPECT_TRUE(has(std::get<doc::Heading>(single.front()).text, "without the routed experts"));
  // A whole layer has a sum of its own, but cuBLASLt's GEMM for each expert is no baseline for it.
  rows.emplace_back("m tp 1|90|moe tensor precise bf16|fp8bench|10|2.000||||");
  EXPECT_EQ(table_rows(summary_with({{"op", "moe"}, {"experts", 8}})), rows);
}

TEST(BothWays, AloneComesFirstInTheTableTheSummariesAndTheCharts) {
  Report report = with_alone_times(gemm_report({90, 190}));
  report.rows[0].energy_uj = 4321;
  for (Row& row : report.rows)
    row.fields.insert(row.fields.end(), {{"model", "m"}, {"layer", row.id}, {"layer_count", 10}});
  const std::string text = render_file(present(report), "r.md");
  EXPECT_TRUE(has(text, "| µs alone | speedup | TFLOPS | GB/s | µs chained | µJ |"));
  EXPECT_TRUE(has(text, "| 125.0 | 1.00 | 24.2 | 143 | 100.0 | 4321 |"));
  EXPECT_TRUE(has(text, "Every figure is of the time alone"));
  EXPECT_TRUE(has(table_rows(speedup_summary(report)).at(0), "|fp8bench|2|1.00|0.4%||1.25|1.00|"));
  EXPECT_TRUE(has(table_rows(forward_pass_summary(report)).at(0), "|fp8bench|20|3.750|1.00|3.000|"));
  EXPECT_TRUE(has(render_file(present(report), "speedup.svg"), "precise: 1.00×<"));
  EXPECT_TRUE(has(render_file(present(report), "throughput.svg"), "fp8bench at M = 90: 143.1 GB/s"));
  EXPECT_TRUE(has(render_file(present(report), "roofline.svg"), "fp8bench: 24.16 TFLOPS"));
}

TEST(BothWays, OneFigureIsShownWhereThereIsOnlyOne) {
  Report unchained = with_alone_times(gemm_report());
  unchained.timing->dependent_launch = false;
  for (const Report& report : {gemm_report(), unchained}) {
    EXPECT_TRUE(has(render_file(present(report), "r.md"), "| µs | speedup | TFLOPS | GB/s |"));
    for (const char* path : {"r.html", "r.xml"})
      EXPECT_FALSE(has(render_file(present(report), path), "alone"));
  }
}

TEST(BothWays, EachHasItsOwnBestVariant) {
  Report report = with_alone_times(gemm_report({6}));
  report.rows.push_back(gemm_row(6, "fp8bench:wide", 16));
  report.rows.back().time_alone_us = TimeUs{16};
  const std::string text = render_file(present(report), "r.md");
  EXPECT_TRUE(has(text, "| plain | 20.00 | wide | 16.00 | 25.0% |"));
  EXPECT_TRUE(has(text, "| usual | 16.00 | wide | 16.00 | 0.0% |"));
}

TEST(Csv, LaterColumnsFollowTheCasesKeys) {
  Report report = with_alone_times(gemm_report({6}));
  report.rows[0].energy_uj = 7;
  report.rows[0].disturbed = true;
  const std::vector<std::string> lines = lines_of(render_file(present(report), "r.csv"));
  EXPECT_EQ(
      lines[0],
      "id,kernel,status,match,arithmetic,checked,mismatches,kernel_error,quantization_error,flushed_share,"
      "saturated_share,time_us,time_low_us,time_high_us,tflops,gbps,roofline_share,speedup,speedup_low,"
      "speedup_high,sm_clock_mhz,cache_resident,variant,reason,notes,op,m,n,k,dtype,granularity,accumulate,"
      "time_alone_us,time_alone_low_us,time_alone_high_us,energy_uj,speedup_alone,speedup_alone_low,"
      "speedup_alone_high,steady,disturbed,variant_alone,cause,sampled,versus,versus_speedup,versus_speedup_"
      "low,versus_speedup_high");
  EXPECT_TRUE(has(lines[1], ",20,19.96,20.04,7,1,,,false,true,plain,,false,cublaslt,1,0.996"));
}

TEST(Svg, OnlyComputeBoundCasesAreDrawnInTflops) {
  const std::string decode = render_file(present(gemm_report({1, 16, 128})), "throughput.svg");
  EXPECT_TRUE(has(decode, "fp8bench at M = 128: 133 GB/s"));
  EXPECT_FALSE(has(decode, "TFLOPS"));
  const std::string mixed = render_file(present(gemm_report({128, 4096})), "throughput.svg");
  EXPECT_TRUE(has(mixed, "fp8bench at M = 128: 133 GB/s"));
  EXPECT_TRUE(has(mixed, "fp8bench at M = 4096: 33.47 TFLOPS"));
}

TEST(Disturbed, RowsAreMarkedAndFeedNoSummaryOrChart) {
  Report report = gemm_report({1, 2, 77});
  disturb_case(report, 4);
  for (const std::string& text : {terminal_text(present(report)), render_file(present(report), "r.md"),
                                  render_file(present(report), "r.html")}) {
    EXPECT_LT(text.find("Warning: something else used the GPU"), text.find("passed"));
    EXPECT_GT(text.rfind("disturbed"), text.find("gemm/77x"));
  }
  const std::string xml = render_file(present(report), "r.xml");
  EXPECT_TRUE(has(xml, "<system-out>disturbed, id: gemm/77x"));
  EXPECT_TRUE(has(xml, R"(<skipped message="something else used the GPU during timing">)"));
  EXPECT_TRUE(has(table_rows(speedup_summary(report)).at(0), "|fp8bench|2|1.25|"));
  EXPECT_FALSE(has(render_file(present(report), "speedup.svg"), ">2.96<"));
  EXPECT_FALSE(has(render_file(present(report), "throughput.svg"), "M = 77"));
  EXPECT_FALSE(has(render_file(present(report), "roofline.svg"), "gemm/77x"));
  EXPECT_EQ(rule_on_run(report, false).ruling, Ruling::passed);
  EXPECT_EQ(rule_on_run(report, true).ruling, Ruling::undecided) << "so that it is not kept as a baseline";
}

TEST(FailedGate, LeadsThePageAndNamesTheBaseline) {
  Report current = gemm_report();
  current.tool.commit = "def456";
  slow_down(current.rows[0], 1.5);
  const Comparison comparison = compare_reports({gemm_report()}, current, {});
  for (const Presentation& result : {present(current, comparison), present_changes(comparison, current)}) {
    const std::string lead = "Gate failed: a kernel is slower. Baseline: commit abc123.";
    const std::string page = render_file(result, "r.html");
    const std::string comment = render_file(result, "r.md");
    EXPECT_TRUE(has(page, "</h1>\n<p class=\"bad\">" + lead));
    EXPECT_TRUE(lines_of(comment).at(2).starts_with("**" + lead));
    for (const std::string& text : {page, comment, terminal_text(result)})
      EXPECT_FALSE(has(text, "0 failed"));
  }
}

TEST(Summaries, TheWorstTensorComesFirst) {
  Report report = gemm_report({1, 2});
  for (std::size_t index = 0; index < report.rows.size(); ++index) {
    report.rows[index].fields.emplace_back("tensor", index < 2 ? "mild" : "harsh");
  }
  report.rows[2].verdict.accuracy =
      Accuracy{.quantization_error = 0.08, .flushed_share = 0.01, .saturated_share = 0};
  EXPECT_EQ(table_rows(tensor_summary(report)),
            (std::vector<std::string>{"harsh|gemm tensor precise bf16|8.000%|1.0000%|0.0000%|",
                                      "mild|gemm tensor precise bf16|3.700%|||"}));
}

}  // namespace
}  // namespace fp8bench::test
