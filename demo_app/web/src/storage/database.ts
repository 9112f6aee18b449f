/** IndexedDB. Its version stays 1, since an upgrade would wait for ever on a tab that an older app holds open. */
import type { PhotoCopy } from "fewshot-mobile";
import { type DBSchema, type IDBPDatabase, type IDBPTransaction, openDB } from "idb";

import { t } from "../language/catalogue.js";
import { Refusal } from "../language/errors.js";

/** Bytes and not blobs, which Safari refuses in private windows and loses once their record is deleted. */
interface Schema extends DBSchema {
  /** The entries of the `.fsm` file. */
  entries: { key: string; value: ArrayBuffer };
  draft: {
    key: string;
    value: Omit<PhotoCopy, "blob"> & {
      bytes: ArrayBuffer;
      type: string;
      at: number;
      take: number | null;
      slot?: number;
    };
  };
  /** The profile's `revision`, the notes on its `photos`, and each `deleted <id>`. */
  notes: { key: string; value: unknown };
}

const STORES = ["entries", "draft", "notes"] as const;

/** Starts the requests of one transaction, and yields each at once, so that none goes unheard if a later one throws. */
export type Writes = (transaction: IDBPTransaction<Schema, typeof STORES, "readwrite">) => Iterable<Promise<unknown>>;

/** Each path of a host is an app of its own. */
export const STORE_NAME = `my-things ${new URL(".", location.href).pathname}`;

let connection: Promise<IDBPDatabase<Schema>> | undefined;

export function database(): Promise<IDBPDatabase<Schema>> {
  connection ??= openDB<Schema>(STORE_NAME, 1, {
    upgrade: (created) => STORES.forEach((name) => created.createObjectStore(name)),
    terminated: () => (connection = undefined),
  }).catch((cause: unknown) => {
    connection = undefined;
    throw new Refusal(t("error.storageBlocked"), { cause });
  });
  return connection;
}

/** Changes happen in the order in which they were asked for, in whichever tab. */
export const inTurn = async <Result>(change: () => Promise<Result>): Promise<Result> =>
  await navigator.locks.request(STORE_NAME, change);

/** All or nothing, so a full disk or a closed tab leaves what was there before, or what is there after. */
export async function commit(writes: Writes): Promise<void> {
  const transaction = (await database()).transaction(STORES, "readwrite", { durability: "strict" });
  const started: Promise<unknown>[] = [transaction.done];
  try {
    for (const request of writes(transaction)) started.push(request);
  } catch (error) {
    // A request that is refused outright does not end the transaction, which would commit those before it.
    transaction.abort();
    await Promise.allSettled(started);
    throw error;
  }
  await Promise.all(started);
}

/** Needs no reading, so it works on a store that is damaged too. */
export const clearStore = (): Promise<void> =>
  inTurn(() =>
    commit(function* (transaction) {
      for (const name of STORES) yield transaction.objectStore(name).clear();
    }),
  );
