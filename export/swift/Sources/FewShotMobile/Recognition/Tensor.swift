/// Float32 values in row-major order.
public struct Tensor: Equatable, Sendable {
    public var shape: [Int]
    public var values: [Float]

    public init(shape: [Int], values: [Float]) {
        self.shape = shape
        self.values = values
    }

    static func zeros(_ shape: [Int]) -> Tensor {
        Tensor(shape: shape, values: [Float](repeating: 0, count: shape.reduce(1, *)))
    }

    var isFinite: Bool { isBounded(by: .infinity) }

    /// For a stored state: the bound is far past any true value, and short of what overflows in a graph or the head.
    var isPlausible: Bool { isBounded(by: 1e7) }

    /// It runs on every graph's outputs. Pointers and `while` keep debug builds usable.
    private func isBounded(by bound: Float) -> Bool {
        func run(_ values: UnsafePointer<Float>, _ count: Int) -> Bool {
            var index = 0
            while index < count, values[index] < bound, values[index] > -bound { index &+= 1 }
            return index == count
        }
        return run(values, values.count)
    }
}

extension [String: Tensor] {
    /// Whether a stored state has a plausible tensor of each of these names and shapes. Nil is any size.
    func arePlausible(withShapes shapes: [String: [Int?]]) -> Bool {
        shapes.allSatisfy { name, shape in
            guard let tensor = self[name], tensor.shape.count == shape.count, tensor.isPlausible else { return false }
            return zip(shape, tensor.shape).allSatisfy { wanted, size in wanted == nil || wanted == size }
        }
    }
}

/// The product of a shape from a file, or nil if it is negative or too large to be real.
func elementCount(_ shape: [Int]) -> Int? {
    var count = 1
    for side in shape {
        guard (0...(1 << 30)).contains(side), count * side <= 1 << 30 else { return nil }
        count *= side
    }
    return count
}
