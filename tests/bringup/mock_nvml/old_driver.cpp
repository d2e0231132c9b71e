// A driver with only the older names, and nothing on SRAM, repairs or recovery.
#include "bringup/mock_nvml/card.hpp"

namespace fp8bench::mock {
extern "C" {

int nvmlDeviceGetTemperature(Card* /*card*/, int sensor, unsigned* celsius) {
  return sensor == 0 ? give(61U, celsius) : kInvalidArgument;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(Card* card, unsigned long long* reasons) {
  return give(card->reasons, reasons);
}

int nvmlDeviceGetFieldValues(Card* /*card*/, int /*count*/, FieldValue* values) {
  values->status = kNotSupported;
  return give(0xDEADU, &values->value);
}

}  // extern "C"
}  // namespace fp8bench::mock
