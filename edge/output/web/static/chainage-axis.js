"use strict";
// This is ChainageForm.format, which the chart needs again after every zoom.
function formatChainage(metres, { template, large_m, small_m, digits, decimals }) {
  const scale = 10 ** decimals, steps = Math.round((metres / small_m) * scale), perLarge = Math.round(large_m / small_m) * scale;
  const remainder = ((Math.abs(steps) % perLarge) / scale).toFixed(decimals).padStart(digits + decimals + Math.sign(decimals), "0");
  return template.replace("{}", `${steps < 0 ? "-" : ""}${Math.floor(Math.abs(steps) / perLarge)}`).replace("{}", remainder);
}

// Ticks at round chainages, in steps that divide the large unit, such as the 1,760 yards of a mile.
function chainageTicks([low, high], form, most) {
  const perLarge = Math.round(form.large_m / form.small_m), round = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000];
  const parts = [...round, perLarge / 8, perLarge / 4, perLarge / 2].filter((part) => Number.isInteger(part) && perLarge % part === 0);
  const steps = [...parts.map((part) => part * form.small_m), ...round.map((count) => count * form.large_m)].sort((a, b) => a - b);
  const step = steps.find((each) => (high - low) / each <= most) ?? high - low, first = Math.ceil(low / step);
  const tickvals = Array.from({ length: Math.max(0, Math.floor(high / step) - first + 1) }, (_, index) => (first + index) * step);
  return { tickvals, ticktext: tickvals.map((metres) => formatChainage(metres, form)) };
}
