// The functions that old and new drivers both have.
#include <cstdio>
#include <string_view>

#include "bringup/mock_nvml/card.hpp"

namespace fp8bench::mock {
namespace {

Card the_card;
Card the_instance;

int give_text(const char* text, char* result, unsigned size) {
  std::snprintf(result, size, "%s", text);
  return kSuccess;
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

}  // extern "C"
}  // namespace fp8bench::mock
