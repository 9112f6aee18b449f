/// Core ML's choices of compute units, by their names in a manifest. The widest comes first.
enum ComputeUnits: String, CaseIterable, Sendable {
    case all
    case cpuAndNeuralEngine
    case cpuAndGPU
    case cpuOnly

    /// The widest choice that passed when the bundle was exported, and uses no processor that `allowed` leaves out.
    ///
    /// It is `allowed` itself for a bundle that records none, as one that was not exported on a Mac.
    static func chosen(for manifest: Manifest, within allowed: ComputeUnits) throws -> ComputeUnits {
        guard let passed = manifest.computeUnits else { return allowed }
        if let units = allCases.first(where: { allowed.includes($0) && passed.contains($0.rawValue) }) { return units }
        throw FewShotError(
            .unsupported,
            "The bundle failed its checks on the compute units \(allowed.rawValue). "
                + "Open it with \(passed.joined(separator: " or ")), or export in float32.")
    }

    private func includes(_ other: ComputeUnits) -> Bool { self == .all || other == self || other == .cpuOnly }
}
