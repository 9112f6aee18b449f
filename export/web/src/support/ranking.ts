/** The first of the items with the highest value. There must be an item. */
export function highest<Item>(items: readonly Item[], valueOf: (item: Item) => number): Item {
  return items.reduce((leader, item) => (valueOf(item) > valueOf(leader) ? item : leader));
}
