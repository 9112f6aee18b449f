extension Profile {
    /// The strictness that `fsm calibrate` stored for the model of this name, or else the default.
    ///
    /// The package only reads the record, so it stays among the index's unknown fields and is written back as it came.
    func strictness(forModel model: String) -> Double {
        guard case .object(let record) = index.unknown["calibration"], record["model"] == .string(model),
            let value = record["strictness"]?.double, (0...1).contains(value)
        else { return Prediction.defaultStrictness }
        return value
    }
}

extension JSON {
    fileprivate var double: Double? {
        switch self {
        case .integer(let value): Double(value)
        case .number(let value): value
        default: nil
        }
    }
}
