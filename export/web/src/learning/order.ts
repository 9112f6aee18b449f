/** The order in which a profile is learned. It follows from the content, so the order of teaching changes nothing. */
import { NONE } from "../heads/protocol.js";
import type { Profile, TaughtObject, TaughtPhoto } from "../profile/profile.js";

/** The object of each of the head's rows. */
export const learnable = (profile: Profile): TaughtObject[] => profile.objects.filter((object) => object.photos.length);

/** `ids` gives the object of each row, for a state whose rows are in another order. */
export function teachingOrder(
  profile: Profile,
  ids = learnable(profile).map(({ id }) => id),
): { name: string; photo: TaughtPhoto; label: number }[] {
  const objects = new Map(profile.objects.map((object) => [object.id, object]));
  const groups = [
    ...ids.map((id, label) => ({ ...(objects.get(id) as TaughtObject), label })),
    { name: "none of these", photos: profile.none, label: NONE },
  ];
  return groups.flatMap(({ name, photos, label }) => {
    const byHash = [...photos].sort((a, b) => (a.sha256 < b.sha256 ? -1 : 1));
    return byHash.map((photo) => ({ name, photo, label }));
  });
}
