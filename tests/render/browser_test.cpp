// Opens the HTML page in headless Chromium, and works its table.
#include <gtest/gtest.h>

#include <cstdlib>

#include "record/samples.hpp"
#include "support/paths.hpp"

namespace fp8bench::test {
namespace {

// Runs after the page's own script, in a frame as wide as a phone, and sends what it saw to the outer page.
constexpr const char* kProbe = R"js(<script>
const input = document.querySelector("input");
const section = input.closest("section");
const shown = () => [...section.querySelector("tbody").rows].filter(row => row.offsetHeight > 0);
const time = [...section.querySelectorAll("th button")].find(button => button.textContent === "µs");
time.click();
time.click();
const slowest = shown()[0].cells[0].textContent + " " + shown()[0].cells[1].textContent;
input.value = "CUBLASLT gemm/1";
input.dispatchEvent(new Event("input"));
const page = document.documentElement;
parent.postMessage([
  "slowest: " + slowest,
  "filtered: " + shown().length,
  "charts: " + [...document.querySelectorAll("figure")].map(figure => figure.id),
  "scrolls sideways: " + (page.scrollWidth > page.clientWidth),
  "requests: " + performance.getEntriesByType("resource").length,
  "injected: " + document.querySelectorAll("img").length,
].join("; "), "*");
</script>)js";

// Counts the tables that have more to them than their box shows.
constexpr const char* kOverflowProbe = R"js(<script>
const boxes = [...document.querySelectorAll(".scroll")];
const cut = boxes.filter(box => box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight);
parent.postMessage(`tables: ${boxes.length > 1}; cut off: ${cut.length}`, "*");
</script>)js";

class Browser : public testing::Test {
 protected:
  void SetUp() override {
    if (std::system("command -v chromium >/dev/null") != 0) GTEST_SKIP() << "Chromium is not installed";
  }

  // What `probe` says of the report's page, in a frame of `width` pixels.
  static std::string seen_in(const Report& report, const char* probe, int width) {
    const ScratchDirectory scratch;
    scratch.write("page.html", render_file(present(report), "page.html") + probe);
    scratch.write("outer.html",
                  R"(<iframe src="page.html" height="800" width=")" + std::to_string(width) + R"("></iframe>
<script>onmessage = event => { document.body.textContent = event.data; };</script>)");

    // The sandbox needs privileges that containers lack, and no name resolves, so nothing leaves the machine.
    setenv("FP8BENCH_PAGE_DIRECTORY", scratch.path().c_str(), 1);
    const int status = std::system(
        "cd \"$FP8BENCH_PAGE_DIRECTORY\" && HOME=$PWD timeout 120 chromium --headless --no-sandbox "
        "--disable-gpu "
        "--disable-dev-shm-usage --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' "
        "--user-data-dir=profile --virtual-time-budget=5000 --dump-dom outer.html >seen.txt 2>errors.txt");
    EXPECT_EQ(status, 0) << scratch.read("errors.txt");
    return scratch.read("seen.txt");
  }
};

TEST_F(Browser, NoTableIsCutOffOnALaptop) {
  Report report = with_alone_times(gemm_report());
  for (Row& row : report.rows) {
    row.id += "/ep=8/experts=256/layout=aligned/top_k=8";
    row.variant = "quantize-dispatch+grouped-192x128-multicast-swiglu+grouped-192x128-multicast+combine";
    row.roofline_share = 0.5;
    row.verdict.notes = {"the layer's other steps are fp8bench's, and M is padded to 4, as cuBLASLt needs"};
    if (row.is_ours()) row.kernel = "plugin:scaled_grouped_mm";
  }
  EXPECT_TRUE(has(seen_in(report, kOverflowProbe, 1400), "tables: true; cut off: 0"));
}

TEST_F(Browser, ThePageSortsFiltersAndFitsAPhone) {
  Report report = gemm_report();
  report.command = "fp8bench run <img src=x.png> " + std::string(200, 'x');
  set_status(report.rows[2], Status::fail, "</td><img src=x.png> " + std::string(200, 'x'));
  EXPECT_TRUE(
      has(seen_in(report, kProbe, 390),
          "slowest: gemm/4096x4096x4096/tensor/bf16 cublaslt; filtered: 3; charts: "
          "times,speedup,throughput,roofline,error; scrolls sideways: false; requests: 0; injected: 0"));
}

}  // namespace
}  // namespace fp8bench::test
