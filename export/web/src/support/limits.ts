/** Input past a limit is refused before memory is set aside for it. tests/conformance/rules.json states them. */
export const LIMITS = {
  photoPixels: 500_000_000,
  photoSide: 100_000,
  videoSeconds: 600,
  objects: 10_000,
  photos: 50_000,
  nameLength: 200,
  copySide: 2048,
  photoBytes: 16 * 2 ** 20,
  indexBytes: 32 * 2 ** 20,
  profileBytes: 4 * 2 ** 30,
  entryGrowth: 16,
  tensorValues: 2 ** 26,
  headSetting: 1e6,
} as const;
