/// A head that tells the judge how a photo compares with what is taught (docs/specifications/naming.md, "The glance").
///
/// Its state has `counts` and `spread`, with an entry for each object.
protocol WitnessHead: Head {
    /// Takes the classifier's outputs for a photo.
    typealias Comparer = ([String: Tensor]) throws -> HeadEvidence

    /// How sharply a photo of "none of these" takes away a match.
    var veto: Double { get }

    /// `state` is as for `scorer`.
    func comparer(for state: [String: Tensor]) -> Comparer
}

/// For each row of a head's state: the objects, and then each photo of "none of these".
struct HeadEvidence {
    let whole: Vector
    let local: Vector
    let peak: Vector
}
