/// What photos of "none of these" leave of each object's match (docs/specifications/naming.md, "Vetoes").
enum Vetoes {
    /// Both are distances: to the objects, and then to those photos. Only the first such photos have portraits.
    static func kept(local: Vector, portrait: Vector, objects: Int, sharpness: Double) -> [Float] {
        (0..<objects).map { object in
            let margins: Vector = (objects..<local.count).map { photo in
                let margin = local[photo] - local[object]
                return photo < portrait.count ? (margin + portrait[photo] - portrait[object]) / 2 : margin
            }
            return margins.min().map { chance(of: sharpness * $0) } ?? 1
        }
    }
}
