// Does with PPL what main.rs does with pihorn's polyhedra.
//
// Each line of input is a case: an operation, the dimension, and two systems of constraints. Each
// line of output has the seconds for one run, and the result. A system is its number of rows, and
// for each row 1 (an equality) or 0, the coefficients and the constant.

#include <chrono>
#include <iostream>
#include <string>

#include <ppl.hh>

using namespace Parma_Polyhedra_Library;

static Constraint_System read(dimension_type size) {
    Constraint_System system;
    int rows;
    std::cin >> rows;
    while (rows-- > 0) {
        int is_equality;
        Coefficient number;
        Linear_Expression form;
        std::cin >> is_equality;
        for (dimension_type at = 0; at < size; at++) {
            std::cin >> number;
            form += number * Variable(at);
        }
        std::cin >> number;
        form += number;
        system.insert(is_equality ? form == 0 : form >= 0);
    }
    return system;
}

static C_Polyhedron run(const std::string &operation, dimension_type size,
                        const Constraint_System &first, const Constraint_System &second) {
    C_Polyhedron result(size);
    result.add_constraints(second);
    if (operation == "projection") {
        result.remove_higher_space_dimensions(size / 2);
    } else {
        C_Polyhedron other(size);
        other.add_constraints(first);
        if (operation == "hull") {
            result.poly_hull_assign(other);
        } else {
            result.H79_widening_assign(other);
        }
    }
    result.minimized_constraints();
    return result;
}

int main() {
    std::string operation;
    dimension_type size;
    while (std::cin >> operation >> size) {
        const Constraint_System first = read(size), second = read(size);
        const auto began = std::chrono::steady_clock::now();
        std::chrono::duration<double> elapsed;
        int runs = 0;
        do {
            run(operation, size, first, second);
            runs++;
            elapsed = std::chrono::steady_clock::now() - began;
        } while (elapsed.count() < 0.02);

        const C_Polyhedron result = run(operation, size, first, second);
        std::cout << elapsed.count() / runs;
        for (const Constraint &row : result.minimized_constraints()) {
            std::cout << ' ' << row.is_equality();
            for (dimension_type at = 0; at < result.space_dimension(); at++) {
                std::cout << ' ' << (at < row.space_dimension() ? row.coefficient(Variable(at)) : 0);
            }
            std::cout << ' ' << row.inhomogeneous_term();
        }
        std::cout << std::endl;
    }
}
