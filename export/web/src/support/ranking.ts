/** The first of the items with the highest value. There must be an item. */
export function highest<Item>(items: readonly Item[], valueOf: (item: Item) => number): Item {
  return items.reduce((leader, item) => (valueOf(item) > valueOf(leader) ? item : leader));
}

/** The places of the values, from the least up. A tie goes to the lower place. */
export const inRisingOrder = (values: readonly number[]): number[] =>
  [...values.keys()].sort((a, b) => values[a] - values[b]);
