import { badge, count, facts, h, percent, rate, sentence } from "../dom.js";
import { table } from "../lists.js";

// How a candidate did beside the recipe that was active.
export function gateReport(report) {
  const { active, candidate, gain } = report;
  const columns = { "Mates missed": ([name]) => name, Active: ([, key]) => percent(active[key]), Candidate: ([, key]) => percent(candidate[key]) };
  return [
    h("h3", "The gate's report ", badge(report.verdict)),
    h("p", `${sentence(report.reason)}.`),
    active &&
      candidate && [
        table(columns, [[`At ${rate(report.rate)} strangers`, "at_rate"], ["Mean, from there to 1 in a billion", "mean"]]),
        facts({
          Gain: `${(100 * gain[0]).toFixed(2)} to ${(100 * gain[1]).toFixed(2)} points`,
          "Strangers let in": `${report.admitted.toFixed(2)} times the rate`,
          "Measured on": `${count(report.people)} people: ${count(report.mate_pairs)} pairs of mates, ${count(report.stranger_pairs)} of strangers`,
          "Wrong labels": report.mislabelled > 0 && `${count(report.mislabelled)} images left out`,
        }),
      ],
  ];
}
