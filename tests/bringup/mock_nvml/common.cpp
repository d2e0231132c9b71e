// The functions that old and new drivers both have.
#include <cstdio>
#include <string_view>
#include <utility>

#include "bringup/mock_nvml/card.hpp"

namespace fp8bench::mock {
namespace {

Card the_card;
Card the_instance;

int give_text(const char* text, char* result, unsigned size) {
  std::snprintf(result, size, "%s", text);
  return kSuccess;
}

int give_link(const Card* card, unsigned value, unsigned* result) {
  return card->hides_links ? kNotSupported : give(value, result);
}

}  // namespace

extern "C" {

Card* mock_card() { return &the_card; }

int nvmlInit_v2() { return the_card.loaded ? kSuccess : kDriverNotLoaded; }

int nvmlSystemGetDriverVersion(char* text, unsigned size) { return give_text("1.2.3", text, size); }

int nvmlDeviceGetHandleByUUID(const char* uuid, Card** device) {
  if (std::string_view(uuid) == "MIG-1" && the_card.mig) return give(&the_instance, device);
  return std::string_view(uuid) == "GPU-0" ? give(&the_card, device) : kNotFound;
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(Card* instance, Card** device) {
  return instance == &the_instance ? give(&the_card, device) : kInvalidArgument;
}

int nvmlDeviceGetSerial(Card* /*card*/, char* text, unsigned size) { return give_text("0042", text, size); }

int nvmlDeviceGetEnforcedPowerLimit(Card* card, unsigned* limit) { return give(card->limit_mw, limit); }

int nvmlDeviceGetPowerManagementDefaultLimit(Card* /*card*/, unsigned* limit) {
  return give(700'000U, limit);
}

int nvmlDeviceGetEccMode(Card* /*card*/, unsigned* current, unsigned* pending) {
  *pending = 0;
  return give(1U, current);
}

int nvmlDeviceGetMigMode(Card* card, unsigned* current, unsigned* pending) {
  *pending = 1;
  return give(card->mig ? 1U : 0U, current);
}

int nvmlDeviceGetClockInfo(Card* /*card*/, int type, unsigned* clock) {
  return give(type == 1 ? 1395U : 2619U, clock);
}

int nvmlDeviceGetPowerUsage(Card* /*card*/, unsigned* power) { return give(691'000U, power); }

int nvmlDeviceGetTotalEnergyConsumption(Card* /*card*/, unsigned long long* energy) {
  return give(5'000'000'000ULL, energy);
}

int nvmlDeviceGetTotalEccErrors(Card* card, int type, int counter, unsigned long long* count) {
  return give(card->ecc_errors[type][counter], count);
}

int nvmlDeviceGetRemappedRows(Card* card, unsigned* corrected, unsigned* uncorrectable, unsigned* pending,
                              unsigned* failed) {
  if (card->mig) return kNotSupported;
  *corrected = card->corrected_rows;
  *uncorrectable = card->uncorrectable_rows;
  *pending = card->remap_pending;
  return give(card->remap_failed, failed);
}

int nvmlDeviceGetCurrPcieLinkGeneration(Card* card, unsigned* generation) {
  return give_link(card, card->pcie_generation, generation);
}

int nvmlDeviceGetCurrPcieLinkWidth(Card* card, unsigned* lanes) {
  return give_link(card, card->pcie_width, lanes);
}

int nvmlDeviceGetMaxPcieLinkGeneration(Card* card, unsigned* generation) {
  return give_link(card, 5, generation);
}

int nvmlDeviceGetMaxPcieLinkWidth(Card* card, unsigned* lanes) {
  return give_link(card, card->max_pcie_width, lanes);
}

int nvmlDeviceGetPcieReplayCounter(Card* card, unsigned* count) {
  return give_link(card, card->pcie_replays, count);
}

int nvmlDeviceGetNvLinkState(Card* card, unsigned link, unsigned* active) {
  return link < card->nvlinks ? give_link(card, ~card->nvlinks_down >> link & 1U, active) : kInvalidArgument;
}

int nvmlEventSetCreate(Card** set) { return give(&the_card, set); }

int nvmlEventSetFree(Card* set) { return give(false, &set->records_xids); }

int nvmlDeviceRegisterEvents(Card* card, unsigned long long types, Card* set) {
  return card->hides_links ? kNotSupported : give(types == 8, &set->records_xids);
}

// The event is a device, a type, its data and two instances.
int nvmlEventSetWait_v2(Card* set, unsigned long long* event, unsigned /*milliseconds*/) {
  if (!set->records_xids || set->next_xid == 0) return kTimeout;
  event[1] = 8;
  event[3] = ~0ULL;
  return give(std::exchange(set->next_xid, 0), &event[2]);
}

}  // extern "C"
}  // namespace fp8bench::mock
