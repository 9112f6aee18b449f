#if canImport(CoreML)
    import CoreML
    import CoreVideo
    import Foundation

    struct CoreMLLoader: GraphLoader {
        static let target = "coreml"

        let computeUnits: ComputeUnits

        var target: String { CoreMLLoader.target }
        var backend: String { computeUnits.rawValue }

        func load(_ name: String, from file: BundleFolder.GraphFile) throws -> any GraphRunner {
            let configuration = MLModelConfiguration()
            configuration.computeUnits = computeUnits.inCoreML
            func read(_ url: URL) throws -> MLModel { try MLModel(contentsOf: url, configuration: configuration) }

            switch file {
            case .compiled(let url):
                return CoreMLGraph(model: try read(url))
            case .exported(let url, let digest):
                let caches = try FileManager.default.url(
                    for: .cachesDirectory, in: .userDomainMask, appropriateFor: nil, create: true)
                let model = try CompiledCache(folder: caches.appendingPathComponent("FewShotMobile"))
                    .model(digest: digest, compile: { try MLModel.compileModel(at: url) }, load: read)
                return CoreMLGraph(model: model)
            }
        }
    }

    struct CoreMLGraph: GraphRunner {
        let model: MLModel

        var inputs: [Manifest.TensorSpec] { model.modelDescription.inputDescriptionsByName.values.map(spec) }
        var outputs: [Manifest.TensorSpec] { model.modelDescription.outputDescriptionsByName.values.map(spec) }

        func run(photo: Photo?, tensors: [String: Tensor]) throws -> [String: Tensor] {
            // Without a pool, every photo's buffers would live until teaching ends.
            try autoreleasepool { () throws -> [String: Tensor] in
                var features: [String: Any] = [:]
                if let photo { features["photo"] = MLFeatureValue(pixelBuffer: try pixelBuffer(photo)) }
                for (name, tensor) in tensors { features[name] = MLFeatureValue(multiArray: try multiArray(tensor)) }
                let results = try model.prediction(from: MLDictionaryFeatureProvider(dictionary: features))

                var outputs: [String: Tensor] = [:]
                for name in results.featureNames {
                    guard let array = results.featureValue(for: name)?.multiArrayValue, array.dataType == .float32
                    else { continue }
                    outputs[name] = tensor(array)
                }
                return outputs
            }
        }

        private func spec(_ feature: MLFeatureDescription) -> Manifest.TensorSpec {
            if let image = feature.imageConstraint {
                return .init(name: feature.name, dtype: "uint8", shape: [1, image.pixelsHigh, image.pixelsWide, 3])
            }
            guard let array = feature.multiArrayConstraint, array.dataType == .float32 else {
                return .init(name: feature.name, dtype: "other", shape: [])
            }
            return .init(name: feature.name, dtype: "float32", shape: array.shape.map { $0.intValue })
        }

        /// Core ML puts the channels in the order that the graph declares.
        private func pixelBuffer(_ photo: Photo) throws -> CVPixelBuffer {
            var made: CVPixelBuffer?
            // An IOSurface reaches the GPU and the Neural Engine without a copy.
            let attributes: [String: Any] = [kCVPixelBufferIOSurfacePropertiesKey as String: [String: Any]()]
            CVPixelBufferCreate(
                kCFAllocatorDefault, photo.width, photo.height, kCVPixelFormatType_32BGRA, attributes as CFDictionary,
                &made)
            guard let buffer = made else { throw Malformed("there is no memory for the photo.") }
            CVPixelBufferLockBaseAddress(buffer, [])
            defer { CVPixelBufferUnlockBaseAddress(buffer, []) }
            guard let pixels = CVPixelBufferGetBaseAddress(buffer) else { throw Malformed("its photo is locked.") }
            photo.write(bgra: pixels, bytesPerRow: CVPixelBufferGetBytesPerRow(buffer))
            return buffer
        }

        private func multiArray(_ tensor: Tensor) throws -> MLMultiArray {
            let array = try MLMultiArray(shape: tensor.shape.map { NSNumber(value: $0) }, dataType: .float32)
            array.withUnsafeMutableBufferPointer(ofType: Float.self) { storage, strides -> Void in
                guard let start = storage.baseAddress else { return }
                StridedLayout(shape: tensor.shape, strides: strides).scatter(tensor.values, into: start)
            }
            return array
        }

        private func tensor(_ array: MLMultiArray) -> Tensor {
            let shape = array.shape.map { $0.intValue }
            let values = array.withUnsafeBufferPointer(ofType: Float.self) { storage -> [Float] in
                guard let start = storage.baseAddress else { return [] }
                return StridedLayout(shape: shape, strides: array.strides.map { $0.intValue }).gather(from: start)
            }
            return Tensor(shape: shape, values: values)
        }
    }
#endif
