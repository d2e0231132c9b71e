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

constexpr const char* kOuterPage = R"(<iframe src="page.html" width="390" height="800"></iframe>
<script>onmessage = event => { document.body.textContent = event.data; };</script>)";

TEST(Browser, ThePageSortsFiltersAndFitsAPhone) {
  if (std::system("command -v chromium >/dev/null") != 0) GTEST_SKIP() << "Chromium is not installed";
  Report report = gemm_report();
  set_status(report.rows[2], Status::fail, "</td><img src=x.png> " + std::string(200, 'x'));
  const ScratchDirectory scratch;
  scratch.write("page.html", render_file(present(report), "page.html") + kProbe);
  scratch.write("outer.html", kOuterPage);

  // The sandbox needs privileges that containers lack, and no name resolves, so nothing leaves the machine.
  setenv("FP8BENCH_PAGE_DIRECTORY", scratch.path().c_str(), 1);
  const int status = std::system(
      "cd \"$FP8BENCH_PAGE_DIRECTORY\" && HOME=$PWD timeout 120 chromium --headless --no-sandbox "
      "--disable-gpu "
      "--disable-dev-shm-usage --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' "
      "--user-data-dir=profile --virtual-time-budget=5000 --dump-dom outer.html >seen.txt 2>errors.txt");
  ASSERT_EQ(status, 0) << scratch.read("errors.txt");
  EXPECT_TRUE(has(scratch.read("seen.txt"),
                  "slowest: gemm/4096x4096x4096/tensor/bf16 cublaslt; filtered: 3; charts: "
                  "speedup,throughput,roofline,error; scrolls sideways: false; requests: 0; injected: 0"));
}

}  // namespace
}  // namespace fp8bench::test
