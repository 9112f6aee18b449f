/** Turns a square RGB picture anticlockwise about its middle. */
import { Pixels } from "./pixels.js";

export function quarterTurned({ data, width: side }: Pixels): Pixels {
  const turned = new Uint8Array(data.length);
  for (let y = 0, at = 0; y < side; y++) {
    for (let x = 0; x < side; x++) {
      const from = 3 * (x * side + side - 1 - y);
      for (let channel = 0; channel < 3; channel++) turned[at++] = data[from + channel];
    }
  }
  return new Pixels(turned, side, side);
}

/** The cubic of Pillow's `rotate`, between the second value and the third. It is sharper than that of its `resize`. */
function cubic(a: number, b: number, c: number, d: number, offset: number): number {
  return b + offset * (c - a + offset * (2 * (a - b) + c - d + offset * (b - a - c + d)));
}

/** Only the middle of the turned picture, without a `border` on each side. That must be wide enough to hide its corners. */
export function turnedMiddle({ data, width: whole }: Pixels, degrees: number, border: number): Pixels {
  const side = whole - 2 * border;
  const [cos, sin] = [Math.cos((degrees * Math.PI) / 180), Math.sin((degrees * Math.PI) / 180)];
  const fourRound = (place: number) => [-1, 0, 1, 2].map((step) => Math.min(Math.max(place + step, 0), whole - 1));
  const turned = new Uint8Array(side * side * 3);
  for (let y = 0, at = 0; y < side; y++) {
    for (let x = 0; x < side; x++) {
      const [across, down] = [x - (side - 1) / 2, y - (side - 1) / 2];
      const fromX = cos * across - sin * down + (whole - 1) / 2;
      const fromY = sin * across + cos * down + (whole - 1) / 2;
      const [columns, rows] = [fourRound(Math.floor(fromX)), fourRound(Math.floor(fromY))];
      const [pastX, pastY] = [fromX - Math.floor(fromX), fromY - Math.floor(fromY)];
      for (let channel = 0; channel < 3; channel++) {
        const value = (row: number, column: number) => data[3 * (rows[row] * whole + columns[column]) + channel];
        const along = (row: number) => cubic(value(row, 0), value(row, 1), value(row, 2), value(row, 3), pastX);
        // Pillow drops the fraction here.
        turned[at++] = Math.min(Math.max(cubic(along(0), along(1), along(2), along(3), pastY), 0), 255);
      }
    }
  }
  return new Pixels(turned, side, side);
}
