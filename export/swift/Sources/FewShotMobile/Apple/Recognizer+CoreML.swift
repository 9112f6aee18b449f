#if canImport(CoreML)
    import CoreML
    import Foundation

    extension Recognizer {
        /// Opens a folder made by `fsm export --target coreml`, and checks it against its manifest.
        ///
        /// - Parameters:
        ///   - profile: A `.fsm` file to start from. If there is no such file yet, nothing is taught.
        ///   - computeUnits: The most that may be used. Fewer are, if only those passed when the bundle was exported.
        public static func open(
            bundle: URL, profile: URL? = nil, computeUnits: MLComputeUnits = .all, progress: ProgressHandler? = nil
        ) async throws -> Recognizer {
            let manifest = try BundleFolder(bundle, target: CoreMLLoader.target).manifest
            let units = try ComputeUnits.chosen(for: manifest, within: ComputeUnits(computeUnits))
            return try await Recognizer.open(
                bundle: bundle, profile: profile, loader: CoreMLLoader(computeUnits: units), codec: ImageIOCodec(),
                progress: progress)
        }

        /// Opens the exported folder of this name among an app's resources, however Xcode added it.
        public static func open(
            resource: String, in resources: Bundle = .main, profile: URL? = nil, computeUnits: MLComputeUnits = .all,
            progress: ProgressHandler? = nil
        ) async throws -> Recognizer {
            let folder = try BundleFolder.find(resource, inResources: resources.resourceURL ?? resources.bundleURL)
            return try await Recognizer.open(
                bundle: folder, profile: profile, computeUnits: computeUnits, progress: progress)
        }
    }
#endif
