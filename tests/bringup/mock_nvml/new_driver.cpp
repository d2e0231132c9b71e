// A driver with the newer functions, from which those that they succeed are gone.
#include "bringup/mock_nvml/card.hpp"

namespace fp8bench::mock {
extern "C" {

// Structs are taken as words here. The first is the version: the revision in its top byte, over the size.
int nvmlDeviceGetTemperatureV(Card* /*card*/, unsigned* words) {
  if (words[0] != 0x0100000C) return kVersionMismatch;
  return words[1] == 0 ? give(61U, &words[2]) : kInvalidArgument;
}

int nvmlDeviceGetSramEccErrorStatus(Card* card, unsigned* words) {
  if (words[0] != 0x01000068) return kVersionMismatch;
  if (!card->root) return kNoPermission;
  for (int count = 2; count < 24; ++count) words[count] = 7;
  return give(card->sram_threshold_exceeded, &words[24]);
}

int nvmlDeviceGetRepairStatus(Card* card, unsigned* words) {
  if (words[0] != 0x0100000C) return kVersionMismatch;
  words[1] = card->channel_repair;
  return give(card->tpc_repair, &words[2]);
}

int nvmlDeviceGetGpuFabricInfoV(Card* card, unsigned* words) {
  if (words[0] != 0x02000024) return kVersionMismatch;
  if (card->hides_links) return kNotSupported;
  words[5] = card->fabric_status;
  words[7] = card->fabric_state | 0xDEAD00;  // one byte, and padding
  return give(card->fabric_health, &words[8]);
}

int nvmlDeviceGetCurrentClocksEventReasons(Card* card, unsigned long long* reasons) {
  return give(card->reasons, reasons);
}

int nvmlDeviceGetFieldValues(Card* card, int count, FieldValue* values) {
  if (count != 1) return kInvalidArgument;
  values->status = values->field_id == 186 || values->field_id == 230 ? kSuccess : kNotSupported;
  values->value_type = 1;
  values->rest_of_union = 0xDEAD;
  return give(values->field_id == 186 ? 780'000 : card->recovery_action, &values->value);
}

}  // extern "C"
}  // namespace fp8bench::mock
