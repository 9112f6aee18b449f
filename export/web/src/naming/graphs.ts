/** The judge's graph. A bundle without it names by its head alone. */

export const JUDGE = "judge";

/** The columns of the judge's input. docs/specifications/naming.md defines each. */
export const EVIDENCE = [
  "present",
  "whole",
  "local",
  "peak",
  "portrait",
  "nearest",
  "odds",
  "heat",
  "best_heat",
  "photos",
  "spread",
  "portrait_spread",
  "neighbour",
  "objects",
  "balance",
  "area",
] as const;

export type Evidence = Record<(typeof EVIDENCE)[number], number>;

export const hasJudge = ({ graphs }: { graphs: object }): boolean => Object.hasOwn(graphs, JUDGE);
