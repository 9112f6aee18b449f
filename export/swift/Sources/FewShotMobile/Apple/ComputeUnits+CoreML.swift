#if canImport(CoreML)
    import CoreML

    extension ComputeUnits {
        init(_ units: MLComputeUnits) {
            self = ComputeUnits.allCases.first { $0.inCoreML == units } ?? .all
        }

        var inCoreML: MLComputeUnits {
            switch self {
            case .all: return .all
            case .cpuAndNeuralEngine: return .cpuAndNeuralEngine
            case .cpuAndGPU: return .cpuAndGPU
            case .cpuOnly: return .cpuOnly
            }
        }
    }
#endif
